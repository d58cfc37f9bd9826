{{/* Names do not depend on the release's, because a cluster has room for one console. */}}
{{- define "fission-console.metadata" -}}
name: fission-console
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "fission-console.selector" . | nindent 2 }}
  app.kubernetes.io/instance: {{ quote .Release.Name }}
  app.kubernetes.io/managed-by: {{ quote .Release.Service }}
  helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{- define "fission-console.selector" -}}
app.kubernetes.io/name: fission-console
{{- end }}

{{- define "fission-console.url" -}}
{{ ternary "https" "http" .Values.https }}://{{ .Values.host }}
{{- end }}

{{/* A value as text. `toString` would write 33554432 as 3.3554432e+07. */}}
{{- define "fission-console.text" -}}
{{ if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}

{{/* A map whose values Kubernetes wants as text. */}}
{{- define "fission-console.texts" -}}
{{- $lines := list }}
{{- range $name, $value := . }}
{{- $lines = append $lines (printf "%q: %q" $name (include "fission-console.text" $value)) }}
{{- end }}
{{- join "\n" $lines }}
{{- end }}

{{/* What the chart's own Secret holds; nothing if it needs none. */}}
{{- define "fission-console.secretData" -}}
{{- range $name, $value := .Values.secrets }}
{{ $name }}: {{ b64enc $value | quote }}
{{- end }}
{{- with .Values.billingDsn }}
BILLING_DSN: {{ b64enc . | quote }}
{{- end }}
{{- end }}

{{- define "fission-console.env" -}}
{{- $service := printf "fission-console.%s.svc" .Release.Namespace }}
{{- $settings := dict
  "CONSOLE_URL" (include "fission-console.url" .)
  "CONSOLE_INTERNAL_URL" (printf "http://%s" $service)
  "CONSOLE_IMAGE" .Values.image
  "CONSOLE_SERVICE_ACCOUNT" (printf "%s/fission-console" .Release.Namespace)
  "FISSION_SYSTEM_NAMESPACE" .Values.fissionNamespace
  "FISSION_ROUTER_URL" (printf "http://router.%s.svc.cluster.local" .Values.fissionNamespace)
  "PORT" "8090"
}}
{{- range $name, $value := .Values.settings }}
{{- /* Kubernetes would expand $(NAME). */}}
{{- $_ := set $settings $name (include "fission-console.text" $value | replace "$" "$$") }}
{{- end }}
{{- range $name, $_ := .Values.secrets }}
{{- if hasKey $settings $name }}
{{- fail (printf "secrets.%s would be ignored, because `settings` or the chart sets it too. Give it under `settings` alone." $name) }}
{{- end }}
{{- end }}
{{- with $settings.ALLOWED_HOSTS }}
{{- /* The probes name the host, queue consumers the Service, and Prometheus the pod's IPv4 or IPv6 address. */}}
{{- $_ := set $settings "ALLOWED_HOSTS" (printf "%s,%s,%s,$(POD_IP),[$(POD_IP)]" . $.Values.host $service) }}
- name: POD_IP
  valueFrom:
    fieldRef:
      fieldPath: status.podIP
{{- end }}
{{- range $name, $value := $settings }}
- name: {{ $name }}
  value: {{ quote $value }}
{{- end }}
{{- if not .Values.billingDsn }}
{{- /* By its key, so that Kubernetes says so if the Secret lacks it. */}}
- name: BILLING_DSN
  valueFrom:
    secretKeyRef:
      name: {{ quote .Values.existingSecret }}
      key: BILLING_DSN
{{- end }}
{{- range .Values.extraEnv }}
{{- if or (hasKey $settings .name) (hasKey ($.Values.secrets | default dict) .name) (eq .name "BILLING_DSN") }}
{{- fail (printf "extraEnv: another value sets %s too. Take it out of extraEnv." .name) }}
{{- end }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* The Host header lets a probe pass where ALLOWED_HOSTS is set. */}}
{{- define "fission-console.probe" -}}
httpGet:
  path: {{ .path }}
  port: http
  httpHeaders:
    - name: Host
      value: {{ quote .host }}
periodSeconds: {{ .period }}
timeoutSeconds: 3
failureThreshold: {{ .failures }}
{{- end }}
