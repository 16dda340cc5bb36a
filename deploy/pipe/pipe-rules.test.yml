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
    alert_rule_test:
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
              summary: The journal has used four fifths of its room
      - {eval_time: 4m, alertname: ShuntGatewayRefusingWrites}
      - eval_time: 9m
        alertname: ShuntGatewayRefusingWrites
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Writers are being told to retry; SHOW PIPES gives the cause
