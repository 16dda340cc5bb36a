# Alerts on `shunt serve`. Several daemons may follow one cluster: a table's alert fires once for all of them. With
# several clusters, give each target a label that names its cluster, and the alerts carry it.
groups:
  - name: shunt-tables
    rules:
      - alert: PinotSegmentsUnavailable
        expr: max without (instance) (pinot_broker_unavailableSegments_Value{job="shunt"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }}_{{ $labels.tableType }}: {{ $value }} segments have no replica that serves"
          description: Queries miss their rows. `shunt explain` gives the cause.
      - alert: PinotSegmentsUnserved
        expr: >-
          max without (instance) (shunt_table_unserved_segments{job="shunt"}) > 0
          unless ignoring (table_type, tableType) max without (instance) (pinot_broker_unavailableSegments_Value{job="shunt"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }}_{{ $labels.table_type }}: {{ $value }} segments are only on dead or disabled servers"
          description: Queries fail or miss their rows, though Pinot's gauge does not show it. `shunt status` names the servers.
      - alert: PinotPartitionStopped
        expr: >-
          max without (instance) (shunt_partition_stopped{job="shunt"}) > 0
          unless ignoring (partition) max without (instance) (shunt_table_paused{job="shunt"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }}: partition {{ $labels.partition }} has stopped consuming"
          description: Queries miss its newest rows, with no error. The servers' logs give the cause.
      - alert: PinotTableWithoutBroker
        expr: max without (instance) (shunt_table_problem{job="shunt", problem="no-broker"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }}_{{ $labels.table_type }} has no live broker"
          description: Every query on it fails. Start its brokers, or give a broker its tenant tag.
      - alert: PinotHybridHalfDisabled
        expr: max without (instance, table_type) (shunt_table_problem{job="shunt", problem="half-disabled"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }}: one half of the hybrid table is disabled"
          description: Queries miss that half's rows. Enable it, or disable both.
      - alert: PinotTableNotWhole
        expr: >-
          max without (instance)
          (shunt_table_problem{job="shunt", problem=~"dead-server|no-replica-group|behind|not-routed"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }}_{{ $labels.table_type }}: {{ $labels.problem }}"
          description: Queries fail or miss rows. `shunt status` says why.
      - alert: PinotControllerNotWorking
        expr: >-
          max without (instance) (shunt_controller_leader{job="shunt"}) == 0
          or max without (instance) (shunt_controller_paused{job="shunt"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No controller leads, or the leader is paused"
          description: Brokers will go on using any server that dies. Restart no server meanwhile.
      - alert: PinotSegmentsWithoutRedundancy
        expr: max without (instance) (pinot_broker_segmentsWithoutRedundancy_Value{job="shunt"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }}_{{ $labels.tableType }}: {{ $value }} segments have no spare replica"
          description: Ask `shunt drain` before stopping another server.
      - alert: PinotReplicasMissing
        expr: min without (instance) (pinot_broker_percentOfReplicas_Value{job="shunt"}) < 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }}_{{ $labels.tableType }}: a segment has {{ $value }}% of its replicas"
          description: This has lasted longer than a restart. `shunt explain` names the servers.

  - name: shunt-guard
    rules:
      - alert: PinotReservationStuck
        expr: max without (instance) (shunt_guard_reservation_age_seconds{job="shunt"}) > 1800
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.server }} has been reserved for {{ $labels.holder }} for over 30 minutes"
          description: Its partners may not stop until it is back. `shunt reservations` says what it awaits.
      - alert: ShuntGuardStateFailing
        expr: shunt_guard_state_usable{job="shunt"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read or store its reservations"
          description: It lets no server stop that serves. Its log gives the cause.

  - name: shunt-daemon
    rules:
      - alert: ShuntDown
        expr: up{job="shunt"} == 0 or absent(up{job="shunt"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: shunt is not being scraped
          description: The alerts on tables are silent meanwhile.
      - alert: ShuntViewStale
        expr: shunt_ready{job="shunt"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no current view of the cluster"
          description: Its gauges are old or missing. /api/v1/view and its log give the cause.
      - alert: ShuntTableStale
        expr: max without (instance) (shunt_table_stale{job="shunt"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }}_{{ $labels.table_type }}: a znode cannot be read"
          description: Its gauges are old or missing. `shunt status` gives the path and the cause.
      - alert: ShuntSessionsFlapping
        expr: increase(shunt_zookeeper_sessions_total{job="shunt"}[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps opening ZooKeeper sessions"
          description: Each one checks the whole cluster again.
