{{- with include "fission-console.secretData" . | trim }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "fission-console.metadata" $ | fromYaml | merge (dict "name" "fission-console-settings") | toYaml | nindent 2 }}
data:
  {{- nindent 2 . }}
{{- end }}
