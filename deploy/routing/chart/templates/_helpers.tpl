{{- define "shunt.name" -}}
{{- ternary .Release.Name (printf "%s-shunt" .Release.Name) (contains "shunt" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "shunt.selector" -}}
app.kubernetes.io/name: shunt
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "shunt.labels" -}}
{{ include "shunt.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "shunt.metadata" -}}
name: {{ include "shunt.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "shunt.labels" . | nindent 2 }}
{{- end -}}

{{- define "shunt.host" -}}
{{ include "shunt.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "shunt.controller" -}}
{{- required "Give the address of Pinot's controller: --set controller=http://pinot-controller:9000" .Values.controller -}}
{{- end -}}

{{/* Pinot's chart calls its controller PREFIX-controller, and its pods PREFIX-server-N and PREFIX-broker-N. */}}
{{- define "shunt.podNames" -}}
{{- $labels := (urlParse (include "shunt.controller" . | splitList "," | first)).hostname | splitList "." -}}
{{- if and (gt (len $labels) 1) (or (eq (len $labels) 2) (eq (index $labels 2) "svc")) -}}
{{- if ne (index $labels 1) .Release.Namespace -}}
{{- fail (printf "The guard must be installed in Pinot's namespace: --namespace %s" (index $labels 1)) -}}
{{- end -}}
{{- end -}}
{{- if .Values.guard.podNames -}}
{{- .Values.guard.podNames -}}
{{- else if regexMatch "-controller(-headless)?$" (first $labels) -}}
^{{ regexReplaceAll "-controller(-headless)?$" (first $labels) "" }}-(server|broker)(-.+)?-[0-9]+$
{{- else -}}
{{- fail "The controller's address does not tell what Pinot's pods are called: set guard.podNames" -}}
{{- end -}}
{{- end -}}

{{/* The Secret's data: what the values give, or else what is installed, or else new. It is made once for all templates. */}}
{{- define "shunt.secrets" -}}
{{- if not (hasKey .Values "madeSecrets") -}}
{{- $old := (lookup "v1" "Secret" .Release.Namespace (include "shunt.name" .)).data | default dict -}}
{{- $data := dict "token" (.Values.token | b64enc | default $old.token | default (randAlphaNum 40 | b64enc)) -}}
{{- $tls := .Values.guard.tls -}}
{{- if not .Values.guard.enabled -}}
{{- else if or $tls.ca $tls.certificate $tls.key -}}
{{- $_ := set $data "ca.crt" (required "guard.tls needs ca, certificate and key" $tls.ca | b64enc) -}}
{{- $_ := set $data "tls.crt" (required "guard.tls needs ca, certificate and key" $tls.certificate | b64enc) -}}
{{- $_ := set $data "tls.key" (required "guard.tls needs ca, certificate and key" $tls.key | b64enc) -}}
{{- else if hasKey $old "tls.key" -}}
{{- $data = merge $data (pick $old "ca.crt" "tls.crt" "tls.key") -}}
{{- else -}}
{{- $ca := genCA "shunt" 3650 -}}
{{- $names := list (include "shunt.host" .) (include "shunt.name" .) "localhost" -}}
{{- $own := genSignedCert "shunt guard" (list "127.0.0.1") $names 3650 $ca -}}
{{- $data = merge $data (dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key)) -}}
{{- end -}}
{{- $_ := set .Values "madeSecrets" $data -}}
{{- end -}}
{{- toYaml .Values.madeSecrets -}}
{{- end -}}
