{{- if .Values.ingress }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "fission-console.metadata" . | nindent 2 }}
  {{- with .Values.ingressAnnotations }}
  annotations:
    {{- include "fission-console.texts" . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingressClass }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.tlsSecret }}
  tls:
    - hosts: [{{ quote $.Values.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote .Values.host }}
      http:
        # /metrics and /readyz stay inside the cluster.
        paths:
          {{- range list "/console" "/cron" "/fn" "/fission-function" "/health" "/" }}
          - path: {{ . }}
            pathType: {{ eq . "/" | ternary "Exact" "Prefix" }}
            backend:
              service:
                name: fission-console
                port:
                  name: http
          {{- end }}
{{- end }}
