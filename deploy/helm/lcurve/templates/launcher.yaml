{{- if .Values.sweep }}
{{- include "lcurve.checkSweep" . }}
{{- $s3 := .Values.storage.s3Secret }}
{{- /* A Job cannot be changed, so each revision has its own, which resumes the same store. */}}
{{- $name := printf "%s-launcher-%d" .Release.Name .Release.Revision }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "lcurve.labels" (list . "launcher") | nindent 4 }}
immutable: true
data:
  sweep.toml: {{ toJson .Values.sweep }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  labels: {{- include "lcurve.labels" (list . "launcher") | nindent 4 }}
spec:
  backoffLimit: {{ int .Values.launcher.retries }}
  podFailurePolicy:
    rules:
      # Evicted, pre-empted, or asked to stop: resume without using up a retry.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      - action: Ignore
        onExitCodes: {operator: In, values: [130, 143]}
      # Failed cells or bad input: another attempt would end the same way.
      - action: FailJob
        onExitCodes: {operator: In, values: [1, 2]}
  template:
    metadata:
      labels: {{- include "lcurve.labels" (list . "launcher") | nindent 8 }}
    spec:
      {{- include "lcurve.pod" (list . .Values.launcher) | nindent 6 }}
      {{- if not $s3 }}{{ include "lcurve.claimAffinity" . | nindent 6 }}{{ end }}
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      containers:
        - name: launcher
          {{- include "lcurve.container" (list . .Values.launcher.cpu .Values.launcher.memory) | nindent 10 }}
          args:
            - lcurve
            - run
            - /data/.sweep.toml
            - --wait-for-lease
            - --wait-for-cluster
            {{- if .Values.launcher.retryFailed }}
            - --retry-failed
            {{- end }}
          env: {{- include "lcurve.daskEnvironment" (list . "client") | nindent 12 }}
          {{- with $s3 }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          volumeMounts:
            {{- include "lcurve.daskMounts" . | nindent 12 }}
            {{- if not $s3 }}
            - {name: data, mountPath: /data}
            {{- end }}
            # Laid over the volume, because a sweep's paths are relative to its file.
            - {name: sweep, mountPath: /data/.sweep.toml, subPath: sweep.toml, readOnly: true}
      volumes:
        {{- include "lcurve.daskVolumes" . | nindent 8 }}
        {{- if not $s3 }}{{ include "lcurve.claimVolume" . | nindent 8 }}{{ end }}
        - {name: sweep, configMap: {name: {{ $name }}}}
{{- end }}
