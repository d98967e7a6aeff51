{{- if and .Values.files.enabled (not .Values.storage.s3Secret) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-files
  labels: {{- include "lcurve.labels" (list . "files") | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "lcurve.labels" (list . "files") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lcurve.labels" (list . "files") | nindent 8 }}
      annotations: {kubectl.kubernetes.io/default-container: files}
    spec:
      {{- include "lcurve.pod" (list . .Values.launcher) | nindent 6 }}
      {{- include "lcurve.claimAffinity" . | nindent 6 }}
      # As process 1, sleep ignores SIGTERM, and it has nothing to finish.
      terminationGracePeriodSeconds: 1
      containers:
        - name: files
          {{- include "lcurve.container" (list . "500m" .Values.files.memory) | nindent 10 }}
          args: [sleep, infinity]
          workingDir: /data
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /data}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- include "lcurve.claimVolume" . | nindent 8 }}
{{- end }}
