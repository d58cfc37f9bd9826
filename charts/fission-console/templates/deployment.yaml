{{- $secretData := include "fission-console.secretData" . }}
{{- $annotations := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8090" }}
{{- range $name, $value := .Values.podAnnotations }}
{{- $_ := set $annotations $name $value }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fission-console.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels:
      {{- include "fission-console.selector" . | nindent 6 }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        {{- include "fission-console.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- include "fission-console.texts" . | nindent 8 }}
        {{- end }}
      annotations:
        {{- include "fission-console.texts" $annotations | nindent 8 }}
        {{- with $secretData }}
        # So that new secrets restart the pods.
        checksum/secrets: {{ sha256sum . | quote }}
        {{- end }}
    spec:
      serviceAccountName: fission-console
      enableServiceLinks: false
      # The pause before a stop, SHUTDOWN_TIMEOUT, and DATABASE_FLUSH_TIMEOUT twice.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "fission-console.selector" . | nindent 14 }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- include "fission-console.texts" . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: console
          image: {{ quote .Values.image }}
          {{- with .Values.imagePullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8090
          env:
            {{- include "fission-console.env" . | trim | nindent 12 }}
          envFrom:
            {{- with .Values.existingSecret }}
            - secretRef:
                name: {{ quote . }}
            {{- end }}
            {{- if $secretData }}
            - secretRef:
                name: fission-console-settings
            {{- end }}
          startupProbe:
            {{- include "fission-console.probe" (dict "host" .Values.host "path" "/health" "period" 2 "failures" 60) | nindent 12 }}
          livenessProbe:
            {{- include "fission-console.probe" (dict "host" .Values.host "path" "/health" "period" 10 "failures" 6) | nindent 12 }}
          readinessProbe:
            {{- include "fission-console.probe" (dict "host" .Values.host "path" "/readyz" "period" 5 "failures" 3) | nindent 12 }}
          lifecycle:
            # Requests keep arriving until every proxy has heard that the pod is going.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            {{- with .Values.resources }}
            {{- toYaml . | nindent 12 }}
            {{- else }}
            requests:
              cpu: 250m
              memory: 384Mi
            limits:
              memory: 1536Mi
            {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 4Gi
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
