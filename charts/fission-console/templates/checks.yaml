{{- /* Refuses what values.schema.json cannot, or could not explain. It makes no object. */}}
{{- if not .Values.image }}
{{- fail "image is required. Build it from the Dockerfile, push it, and give its name." }}
{{- end }}
{{- if not .Values.host }}
{{- fail "host is required. Give the host name at which users reach the console." }}
{{- end }}
{{- if not (or .Values.billingDsn .Values.existingSecret) }}
{{- fail "The console needs PostgreSQL. Give billingDsn, or an existingSecret with the key BILLING_DSN." }}
{{- end }}
{{- if and (hasPrefix "sqlite:" (.Values.billingDsn | default "")) (gt (int .Values.replicas) 1) }}
{{- fail "billingDsn: replicas cannot share a SQLite file. Give PostgreSQL." }}
{{- end }}
{{- if eq (.Values.existingSecret | default "") "fission-console-settings" }}
{{- fail "existingSecret: fission-console-settings is the name of the chart's own Secret. Give yours another." }}
{{- end }}
{{- if hasKey (.Values.podLabels | default dict) "app.kubernetes.io/name" }}
{{- fail "podLabels: the Service finds the pods by app.kubernetes.io/name. Leave that label out." }}
{{- end }}
{{- range $key := list "ingressClass" "ingressAnnotations" "tlsSecret" }}
{{- if and (get $.Values $key) (not $.Values.ingress) }}
{{- fail (printf "%s would be ignored, because ingress is false. Leave one of them out." $key) }}
{{- end }}
{{- end }}

{{- $kinds := .Files.Get "settings.yaml" | fromYaml }}
{{- range $key := list "settings" "secrets" }}
{{- range $name, $value := get $.Values $key | default dict }}
{{- $kind := get $kinds $name }}
{{- if not $kind }}
{{- fail (printf "%s.%s is not a setting of the console. docs/settings.md lists those. Other variables go in extraEnv." $key $name) }}
{{- else if eq $name "PORT" }}
{{- fail (printf "%s.PORT: the pods always listen on 8090. Leave it out." $key) }}
{{- else if eq $name "BILLING_DSN" }}
{{- fail (printf "%s.BILLING_DSN: give it as billingDsn." $key) }}
{{- else if and (eq $key "secrets") (eq $name "ALLOWED_HOSTS") }}
{{- fail "secrets.ALLOWED_HOSTS: give it under `settings`, where the chart adds the pod's own addresses." }}
{{- else if and (eq $key "settings") (eq $kind "secret") }}
{{- fail (printf "settings.%s would be readable in the Deployment. Give it under `secrets`, or in existingSecret." $name) }}
{{- else if and (kindIs "bool" $value) (ne $kind "boolean") }}
{{- fail (printf "settings.%s is not a boolean. YAML reads a bare off, on, no or yes as one, so put the value in quotes." $name) }}
{{- end }}
{{- end }}
{{- end }}
