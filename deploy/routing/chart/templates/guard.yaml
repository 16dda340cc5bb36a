{{- if .Values.guard.enabled }}
{{- $name := include "shunt.name" . }}
{{- $secrets := include "shunt.secrets" . | fromYaml }}
# The guard writes the data, so an upgrade leaves that alone.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-reservations
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "shunt.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "shunt.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-reservations], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [{{ quote .Release.Namespace }}], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "shunt.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "shunt.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "shunt.selector" . | nindent 6 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}.{{ .Release.Namespace }}
  labels: {{- include "shunt.labels" . | nindent 4 }}
webhooks:
  - name: guard.shunt.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ .Values.guard.failurePolicy }}
    timeoutSeconds: 25
    clientConfig:
      caBundle: {{ index $secrets "ca.crt" }}
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace | quote }}
        port: 8099
        path: /admission/{{ printf "admission:%s" (b64dec $secrets.token) | sha256sum }}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], scope: Namespaced}
      - {operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [pods], scope: Namespaced}
    # An eviction has no labels, so pods are chosen by name. The API server checks these itself, so what they leave
    # out goes through even while no guard answers.
    matchConditions:
      - name: pinots-pod
        expression: >-
          [request.operation == 'DELETE' ? oldObject.metadata.name : request.name].all(name,
          name.matches({{ include "shunt.podNames" . | toJson }}) &&
          !name.matches('^{{ $name }}-[a-z0-9]+-[a-z0-9]{5}$'))
      - name: not-terminating
        expression: request.operation != 'DELETE' || !has(oldObject.metadata.deletionTimestamp)
      - name: not-with-its-namespace
        expression: >-
          request.userInfo.username != 'system:serviceaccount:kube-system:namespace-controller' &&
          (request.userInfo.username != 'system:kube-controller-manager' || has(request.name) && request.name != '')
{{- end }}
