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

  - name: segments on dead servers raise one alert, whether or not Pinot's gauge has them
    interval: 1m
    input_series:
      - series: 'shunt_table_unserved_segments{job="shunt", instance="a", table="clicks", table_type="REALTIME"}'
        values: 4x9
      - series: 'shunt_table_unserved_segments{job="shunt", instance="a", table="orders", table_type="OFFLINE"}'
        values: 2x9
      - series: 'pinot_broker_unavailableSegments_Value{job="shunt", instance="a", table="orders", tableType="OFFLINE"}'
        values: 2x9
    alert_rule_test:
      - {eval_time: 1m, alertname: PinotSegmentsUnserved}
      - eval_time: 6m
        alertname: PinotSegmentsUnserved
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt, table: clicks, table_type: REALTIME}
            exp_annotations:
              summary: "clicks_REALTIME: 4 segments are only on dead or disabled servers"
              description: Queries fail or miss their rows, though Pinot's gauge does not show it. `shunt status` names the servers.

  - name: a stopped partition is an outage, unless its table is paused
    interval: 1m
    input_series:
      - series: 'shunt_partition_stopped{job="shunt", instance="a", table="clicks", table_type="REALTIME", partition="3"}'
        values: 1x9
      - series: 'shunt_partition_stopped{job="shunt", instance="a", table="paused", table_type="REALTIME", partition="3"}'
        values: 1x9
      - series: 'shunt_table_paused{job="shunt", instance="a", table="paused", table_type="REALTIME"}'
        values: 1x9
    alert_rule_test:
      - {eval_time: 1m, alertname: PinotPartitionStopped}
      - eval_time: 6m
        alertname: PinotPartitionStopped
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt, table: clicks, table_type: REALTIME, partition: "3"}
            exp_annotations:
              summary: "clicks: partition 3 has stopped consuming"
              description: Queries miss its newest rows, with no error. The servers' logs give the cause.

  - name: a table has lost its brokers
    interval: 1m
    input_series:
      - series: 'shunt_table_problem{job="shunt", instance="a", table="clicks", table_type="REALTIME", problem="no-broker"}'
        values: 1x9
    alert_rule_test:
      - {eval_time: 1m, alertname: PinotTableWithoutBroker}
      - eval_time: 6m
        alertname: PinotTableWithoutBroker
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt, table: clicks, table_type: REALTIME, problem: no-broker}
            exp_annotations:
              summary: "clicks_REALTIME has no live broker"
              description: Every query on it fails. Start its brokers, or give a broker its tenant tag.

  - name: half a hybrid table is disabled
    interval: 1m
    input_series:
      - series: 'shunt_table_problem{job="shunt", instance="a", table="clicks", table_type="REALTIME", problem="half-disabled"}'
        values: 1x9
    alert_rule_test:
      - {eval_time: 1m, alertname: PinotHybridHalfDisabled}
      - eval_time: 6m
        alertname: PinotHybridHalfDisabled
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt, table: clicks, problem: half-disabled}
            exp_annotations:
              summary: "clicks: one half of the hybrid table is disabled"
              description: Queries miss that half's rows. Enable it, or disable both.

  - name: brokers use a dead server
    interval: 1m
    input_series:
      - series: 'shunt_table_problem{job="shunt", instance="a", table="clicks", table_type="REALTIME", problem="dead-server"}'
        values: 1x9
    alert_rule_test:
      - {eval_time: 1m, alertname: PinotTableNotWhole}
      - eval_time: 6m
        alertname: PinotTableNotWhole
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt, table: clicks, table_type: REALTIME, problem: dead-server}
            exp_annotations:
              summary: "clicks_REALTIME: dead-server"
              description: Queries fail or miss rows. `shunt status` says why.

  - name: no controller leads
    interval: 1m
    input_series:
      - series: 'shunt_controller_leader{job="shunt", instance="a"}'
        values: 0x9
    alert_rule_test:
      - {eval_time: 1m, alertname: PinotControllerNotWorking}
      - eval_time: 6m
        alertname: PinotControllerNotWorking
        exp_alerts:
          - exp_labels: {severity: critical, job: shunt}
            exp_annotations:
              summary: "No controller leads, or the leader is paused"
              description: Brokers will go on using any server that dies. Restart no server meanwhile.

  - name: two guards raise one alert for a server that does not return
    interval: 1m
    input_series:
      - series: 'shunt_guard_reservation_age_seconds{job="shunt", instance="a", server="Server_a_1", holder="ann"}'
        values: 0+60x40
      - series: 'shunt_guard_reservation_age_seconds{job="shunt", instance="b", server="Server_a_1", holder="ann"}'
        values: 0+60x40
      - series: 'shunt_guard_state_usable{job="shunt", instance="a"}'
        values: 1 0 0 1 0x10
    alert_rule_test:
      - {eval_time: 29m, alertname: PinotReservationStuck}
      - eval_time: 31m
        alertname: PinotReservationStuck
        exp_alerts:
          - exp_labels: {severity: warning, job: shunt, server: Server_a_1, holder: ann}
            exp_annotations:
              summary: Server_a_1 has been reserved for ann for over 30 minutes
              description: Its partners may not stop until it is back. `shunt reservations` says what it awaits.
      - {eval_time: 7m, alertname: ShuntGuardStateFailing}
      - eval_time: 10m
        alertname: ShuntGuardStateFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: shunt, instance: a}
            exp_annotations:
              summary: a cannot read or store its reservations
              description: It lets no server stop that serves. Its log gives the cause.
