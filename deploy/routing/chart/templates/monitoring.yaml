{{- $name := include "shunt.name" . }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "shunt.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "shunt.selector" . | nindent 6 }}
  jobLabel: app.kubernetes.io/name  # the rules look for job="shunt"
  endpoints:
    - port: api
      authorization:
        credentials: {name: {{ $name }}, key: token}
      # The rules join the replicas' series by dropping `instance`, so no other label may tell them apart.
      relabelings:
        - {action: labeldrop, regex: pod}
      {{- if .Values.guard.enabled }}
      scheme: https
      tlsConfig:
        serverName: {{ include "shunt.host" . }}
        ca:
          secret: {name: {{ $name }}, key: ca.crt}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "shunt.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "rules.yml" | nindent 2 }}
{{- end }}
