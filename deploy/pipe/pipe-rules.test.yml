# Run with: promtool test rules pipe-rules.test.yml
rule_files:
  - pipe-rules.yml

tests:
  - name: a quiet gateway raises nothing, and one in trouble everything
    interval: 1m
    input_series:
      - {series: 'shunt_pipe_backlog_age_seconds{pipe="up"}', values: 0x5 1000x5}
      - {series: 'shunt_pipe_rejected_points_total{pipe="up"}', values: 7x5 8x5}
      - {series: 'shunt_pipe_dropped_points_total{pipe="up"}', values: 0x11}
      - {series: 'shunt_pipe_damaged_points_total{pipe="up"}', values: 0x5 10x5}
      - {series: 'shunt_pipe_dropped_rejects_total{pipe="up"}', values: 0x11}
      - {series: 'shunt_gateway_journal_bytes', values: 40x5 80x5}
      - {series: 'shunt_gateway_disk_limit_bytes', values: 100x11}
      - {series: 'shunt_gateway_refused_requests_total', values: 0x5 1x5}
      - {series: 'shunt_gateway_rejects_bytes', values: 0x11}
      - {series: 'shunt_gateway_unwanted_points_total', values: 3x5 4x5}
      - {series: 'shunt_pipe_failing{pipe="up"}', values: 0 1 0 0 0 0 1x5}
      - {series: 'shunt_pipe_waiting_seconds{pipe="up"}', values: 0x11}
      - {series: 'shunt_pipe_backlog_points{pipe="up"}', values: 10+10x11}
      - {series: 'shunt_pipe_skipped_points_total{pipe="up"}', values: 1x5 2x5}
      - {series: 'shunt_pipe_excluded_points_total{pipe="up"}', values: 0x11}
      - {series: 'shunt_pipe_evicted_series_total{pipe="up"}', values: 0x5 9x5}
      - {series: 'shunt_gateway_refused_publishes_total', values: 2x5 3x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: ShuntGatewayRefusingPublishes}
      - eval_time: 10m
        alertname: ShuntGatewayRefusingPublishes
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "MQTT publishes are refused; see SHOW MQTT REJECTS and the log"
      - {eval_time: 4m, alertname: ShuntPipeFailing}
      - eval_time: 10m
        alertname: ShuntPipeFailing
        exp_alerts:
          - exp_labels: {severity: warning, pipe: up}
            exp_annotations:
              summary: "up: the sink fails or does not answer; SHOW PIPES gives the cause"
      - {eval_time: 4m, alertname: ShuntPipeNotCatchingUp}
      - eval_time: 10m
        alertname: ShuntPipeNotCatchingUp
        exp_alerts:
          - exp_labels: {severity: warning, pipe: up}
            exp_annotations:
              summary: "up: the backlog does not shrink"
      - {eval_time: 4m, alertname: ShuntPipeSkipping}
      - eval_time: 10m
        alertname: ShuntPipeSkipping
        exp_alerts:
          - exp_labels: {severity: warning, pipe: up}
            exp_annotations:
              summary: "up: points were too late for an aggregate, or left out by an altered source"
      - {eval_time: 4m, alertname: ShuntPipeSamplerFull}
      - eval_time: 10m
        alertname: ShuntPipeSamplerFull
        exp_alerts:
          - exp_labels: {severity: warning, pipe: up}
            exp_annotations:
              summary: "up: the sampler has too little memory for its series, and thins less"
      - {eval_time: 4m, alertname: ShuntGatewayUnwantedPoints}
      - eval_time: 10m
        alertname: ShuntGatewayUnwantedPoints
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Clients write points that no pipe wants; SHOW PIPES names a device"
      - {eval_time: 4m, alertname: ShuntPipeBehind}
      - eval_time: 9m
        alertname: ShuntPipeBehind
        exp_alerts:
          - exp_labels: {severity: warning, pipe: up}
            exp_annotations:
              summary: "up: rows have waited for more than 15 minutes"
      - {eval_time: 4m, alertname: ShuntPipeRejecting}
      - eval_time: 9m
        alertname: ShuntPipeRejecting
        exp_alerts:
          - exp_labels: {severity: warning, pipe: up}
            exp_annotations:
              summary: "up: the target refuses points; see SHOW REJECTS"
      - {eval_time: 4m, alertname: ShuntPipeLosingPoints}
      - eval_time: 9m
        alertname: ShuntPipeLosingPoints
        exp_alerts:
          - exp_labels: {severity: critical, pipe: up}
            exp_annotations:
              summary: "up: points were dropped for lack of disk, or lost to damage"
      - {eval_time: 4m, alertname: ShuntGatewayDiskFilling}
      - eval_time: 9m
        alertname: ShuntGatewayDiskFilling
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The journal and the rejects have used four fifths of their room
      - {eval_time: 4m, alertname: ShuntGatewayRefusingWrites}
      - eval_time: 9m
        alertname: ShuntGatewayRefusingWrites
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Writers are being told to retry; SHOW PIPES gives the cause
