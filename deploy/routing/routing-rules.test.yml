# Run with: promtool test rules routing-rules.test.yml
rule_files:
  - routing-rules.yml

tests:
  - name: two daemons raise one alert, and a broker's own series none
    interval: 1m
    input_series:
      - series: 'pinot_broker_unavailableSegments_Value{job="shunt", instance="a", table="orders", tableType="OFFLINE"}'
        values: 0 0 3x5 0
      - series: 'pinot_broker_unavailableSegments_Value{job="shunt", instance="b", table="orders", tableType="OFFLINE"}'
        values: 0 0 2x5 0
      - series: 'pinot_broker_unavailableSegments_Value{job="brokers", instance="a", table="orders", tableType="OFFLINE"}'
        values: 9x8
    alert_rule_test:
      - {eval_time: 3m, alertname: PinotSegmentsUnavailable}
      - {eval_time: 8m, alertname: PinotSegmentsUnavailable}
      - eval_time: 4m
        alertname: PinotSegmentsUnavailable
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt, table: orders, tableType: OFFLINE}
            exp_annotations:
              summary: "orders_OFFLINE: 3 segments have no replica that serves"
              description: Queries miss their rows. `shunt explain` gives the cause.

  - name: a short restart is no loss of redundancy
    interval: 1m
    input_series:
      - series: 'pinot_broker_segmentsWithoutRedundancy_Value{job="shunt", instance="a", table="orders", tableType="OFFLINE"}'
        values: 7x9 0x9 7x20
    alert_rule_test:
      - {eval_time: 9m, alertname: PinotSegmentsWithoutRedundancy}
      - {eval_time: 19m, alertname: PinotSegmentsWithoutRedundancy}
      - eval_time: 36m
        alertname: PinotSegmentsWithoutRedundancy
        exp_alerts:
          - exp_labels: {severity: warning, job: shunt, table: orders, tableType: OFFLINE}
            exp_annotations:
              summary: "orders_OFFLINE: 7 segments have no spare replica"
              description: Ask `shunt drain` before stopping another server.

  - name: replicas stay away for an hour
    interval: 1m
    input_series:
      - series: 'pinot_broker_percentOfReplicas_Value{job="shunt", instance="a", table="orders", tableType="OFFLINE"}'
        values: 100x69 66x70
    alert_rule_test:
      - {eval_time: 69m, alertname: PinotReplicasMissing}
      - {eval_time: 120m, alertname: PinotReplicasMissing}
      - eval_time: 131m
        alertname: PinotReplicasMissing
        exp_alerts:
          - exp_labels: {severity: warning, job: shunt, table: orders, tableType: OFFLINE}
            exp_annotations:
              summary: "orders_OFFLINE: a segment has 66% of its replicas"
              description: This has lasted longer than a restart. `shunt explain` names the servers.

  - name: the daemon stops
    interval: 1m
    input_series:
      - series: 'up{job="shunt", instance="a"}'
        values: 1x4 0x4
    alert_rule_test:
      - {eval_time: 4m, alertname: ShuntDown}
      - eval_time: 8m
        alertname: ShuntDown
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt, instance: a}
            exp_annotations:
              summary: "shunt is not being scraped"
              description: The alerts on tables are silent meanwhile.

  - name: the job is missing
    interval: 1m
    input_series:
      - series: 'up{job="brokers", instance="a"}'
        values: 1x4
    alert_rule_test:
      - {eval_time: 1m, alertname: ShuntDown}
      - eval_time: 3m
        alertname: ShuntDown
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt}
            exp_annotations:
              summary: "shunt is not being scraped"
              description: The alerts on tables are silent meanwhile.

  - name: ZooKeeper is cut off
    interval: 1m
    input_series:
      - series: 'shunt_ready{job="shunt", instance="a"}'
        values: 0 1x9 0x9
    alert_rule_test:
      - {eval_time: 10m, alertname: ShuntViewStale}
      - eval_time: 17m
        alertname: ShuntViewStale
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt, instance: a}
            exp_annotations:
              summary: "a has no current view of the cluster"
              description: Its gauges are old or missing. /api/v1/view and its log give the cause.

  - name: a znode is corrupt
    interval: 1m
    input_series:
      - series: 'shunt_table_stale{job="shunt", instance="a", table="orders", table_type="OFFLINE"}'
        values: 1x9
    alert_rule_test:
      - {eval_time: 4m, alertname: ShuntTableStale}
      - eval_time: 6m
        alertname: ShuntTableStale
        exp_alerts:
          - exp_labels: {severity: warning, job: shunt, table: orders, table_type: OFFLINE}
            exp_annotations:
              summary: "orders_OFFLINE: a znode cannot be read"
              description: Its gauges are old or missing. `shunt status` gives the path and the cause.

  - name: one reconnection is no flapping
    interval: 1m
    input_series:
      - series: 'shunt_zookeeper_sessions_total{job="shunt", instance="a"}'
        values: 1x9 2x9 3+1x15
    alert_rule_test:
      - {eval_time: 19m, alertname: ShuntSessionsFlapping}
      - eval_time: 30m
        alertname: ShuntSessionsFlapping
        exp_alerts:
          - exp_labels: {severity: warning, job: shunt, instance: a}
            exp_annotations:
              summary: "a keeps opening ZooKeeper sessions"
              description: Each one checks the whole cluster again.
