# Alerts on `shunt pipe`. Scrape its --http port, under any job name.
groups:
  - name: shunt-pipe
    rules:
      - alert: ShuntPipeBehind
        expr: shunt_pipe_backlog_age_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipe }}: rows have waited for more than 15 minutes"
      - alert: ShuntPipeRejecting
        expr: increase(shunt_pipe_rejected_points_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipe }}: the target refuses points; see SHOW REJECTS"
      - alert: ShuntPipeLosingPoints
        expr: >-
          increase(shunt_pipe_dropped_points_total[15m]) + increase(shunt_pipe_damaged_points_total[15m])
          + increase(shunt_pipe_dropped_rejects_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipe }}: points were dropped for lack of disk, or lost to damage"
      - alert: ShuntGatewayDiskFilling
        expr: shunt_gateway_journal_bytes / shunt_gateway_disk_limit_bytes > 0.7
        labels: {severity: warning}
        annotations:
          summary: The journal has used four fifths of its room
      - alert: ShuntGatewayRefusingWrites
        expr: increase(shunt_gateway_refused_requests_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Writers are being told to retry; SHOW PIPES gives the cause
