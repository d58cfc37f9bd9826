apiVersion: v1
kind: Service
metadata:
  {{- include "fission-console.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "fission-console.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
