{{- $name := include "shunt.name" . }}
{{- $guard := .Values.guard }}
{{- $scheme := ternary "HTTPS" "HTTP" $guard.enabled }}
apiVersion: v1
kind: Secret
metadata: {{- include "shunt.metadata" . | nindent 2 }}
data: {{- include "shunt.secrets" . | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "shunt.metadata" . | nindent 2 }}
automountServiceAccountToken: {{ $guard.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "shunt.metadata" . | nindent 2 }}
spec:
  selector: {{- include "shunt.selector" . | nindent 4 }}
  ports:
    - {name: api, port: 8099, targetPort: api}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "shunt.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "shunt.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {{- include "shunt.labels" . | nindent 8 }}
      annotations:
        checksum/secrets: {{ include "shunt.secrets" . | sha256sum }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "shunt.selector" . | nindent 14 }}
      containers:
        - name: shunt
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - {{ .Values.source | default (include "shunt.controller" .) | quote }}
            {{- if .Values.source }}
            - {{ printf "--controller=%s" (include "shunt.controller" .) | quote }}
            {{- end }}
            - --listen=0.0.0.0:8099
            - --token-file=/etc/shunt/own/token
            {{- if .Values.controllerAuthSecret }}
            - --auth-file=/etc/shunt/controller/authorization
            {{- end }}
            {{- if $guard.enabled }}
            - --tls-cert=/etc/shunt/own/tls.crt
            - --tls-key=/etc/shunt/own/tls.key
            - --guard=configmap:{{ .Release.Namespace }}/{{ $name }}-reservations
            - --guard-namespace={{ .Release.Namespace }}
            - --min-replicas={{ $guard.minReplicas }}
            {{- if $guard.ignoreSingleReplica }}
            - --ignore-single-replica
            {{- end }}
            {{- range $guard.excludeTables }}
            - {{ printf "--exclude-table=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: api, containerPort: 8099}
          startupProbe:
            httpGet: {path: /health, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 450
          # A guard with a stale view must still answer: it says why it refuses, and lets some pods go.
          readinessProbe:
            httpGet: {path: {{ ternary "/uptime" "/health" $guard.enabled }}, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /uptime, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          {{- if $guard.enabled }}
          # The API server goes on calling a pod for a moment after it has begun to stop.
          lifecycle:
            preStop:
              exec: {command: [sleep, "10"]}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: own, mountPath: /etc/shunt/own, readOnly: true}
            {{- if .Values.controllerAuthSecret }}
            - {name: controller, mountPath: /etc/shunt/controller, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: own
          secret: {secretName: {{ $name }}, defaultMode: 288}  # 0440
        {{- with .Values.controllerAuthSecret }}
        - name: controller
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
