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
