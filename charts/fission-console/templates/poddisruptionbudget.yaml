apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "fission-console.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "fission-console.selector" . | nindent 6 }}
