# Alerts on `shunt pipe`. Scrape its --http port, under any job name.
groups:
  - name: shunt-pipe
    rules:
      - alert: ShuntPipeBehind
        expr: shunt_pipe_backlog_age_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipe }}: rows have waited for more than 15 minutes"
      - alert: ShuntPipeFailing
        expr: shunt_pipe_failing == 1 or shunt_pipe_waiting_seconds > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipe }}: the sink fails or does not answer; SHOW PIPES gives the cause"
      - alert: ShuntPipeNotCatchingUp
        expr: shunt_pipe_backlog_age_seconds > 300 and shunt_pipe_backlog_points >= shunt_pipe_backlog_points offset 5m
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipe }}: the backlog does not shrink"
      - alert: ShuntPipeSkipping
        expr: increase(shunt_pipe_skipped_points_total[15m]) + increase(shunt_pipe_excluded_points_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipe }}: points were too late for an aggregate, or left out by an altered source"
      - alert: ShuntPipeSamplerFull
        expr: increase(shunt_pipe_evicted_series_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipe }}: the sampler has too little memory for its series, and thins less"
      - alert: ShuntGatewayUnwantedPoints
        expr: increase(shunt_gateway_unwanted_points_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Clients write points that no pipe wants; SHOW PIPES names a device
      - alert: ShuntPipeRejecting
        expr: increase(shunt_pipe_rejected_points_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipe }}: the target refuses points; see SHOW REJECTS"
      - alert: ShuntGatewayRefusingPublishes
        expr: increase(shunt_gateway_refused_publishes_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "MQTT publishes are refused; see SHOW MQTT REJECTS and the log"
      - alert: ShuntPipeLosingPoints
        expr: >-
          increase(shunt_pipe_dropped_points_total[15m]) + increase(shunt_pipe_damaged_points_total[15m])
          + increase(shunt_pipe_dropped_rejects_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipe }}: points were dropped for lack of disk, or lost to damage"
      - alert: ShuntGatewayDiskFilling
        expr: (shunt_gateway_journal_bytes + shunt_gateway_rejects_bytes) / shunt_gateway_disk_limit_bytes > 0.7
        labels: {severity: warning}
        annotations:
          summary: The journal and the rejects have used four fifths of their room
      - alert: ShuntGatewayRefusingWrites
        expr: increase(shunt_gateway_refused_requests_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Writers are being told to retry; SHOW PIPES gives the cause
