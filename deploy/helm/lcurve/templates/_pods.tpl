{{/* What every Pod has in common. Templates that take a list get the chart's context first. */}}

{{- define "lcurve.release" -}}
app.kubernetes.io/name: lcurve
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* (context, component) */}}
{{- define "lcurve.labels" -}}
{{ include "lcurve.release" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* (context, the values that hold nodeSelector and tolerations) */}}
{{- define "lcurve.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
{{- /* A Service whose name starts with "dask" would otherwise reach Dask's configuration. */}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  fsGroupChangePolicy: OnRootMismatch
  {{- with $values.user }}{{ toYaml . | nindent 2 }}{{ end }}
{{- with $values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson (last .).nodeSelector }}
tolerations: {{ toJson (last .).tolerations }}
{{- end }}

{{/* (context, CPUs, memory) */}}
{{- define "lcurve.container" -}}
{{- $values := (first .).Values -}}
{{- $size := dict "cpu" (toString (index . 1)) "memory" (index . 2) | toJson -}}
image: {{ required "Set image to what you built from deploy/Dockerfile: --set image=NAME:TAG" $values.image | quote }}
imagePullPolicy: {{ $values.imagePullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  requests: {{ $size }}
  limits: {{ $size }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* (context, Dask's name for the role) */}}
{{- define "lcurve.daskEnvironment" -}}
- {name: DASK_SCHEDULER_ADDRESS, value: "tls://{{ (first .).Release.Name }}-scheduler:8786"}
- {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
- {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /tls/ca.crt}
- {name: DASK_DISTRIBUTED__COMM__TLS__{{ upper (last .) }}__CERT, value: /tls/tls.crt}
- {name: DASK_DISTRIBUTED__COMM__TLS__{{ upper (last .) }}__KEY, value: /tls/tls.key}
{{- end }}

{{- define "lcurve.daskVolumes" -}}
- {name: tmp, emptyDir: {}}
- name: tls
  secret:
    secretName: {{ .Values.tls.existingSecret | default (print .Release.Name "-tls") | quote }}
    defaultMode: 0440
{{- end }}

{{- define "lcurve.daskMounts" -}}
- {name: tmp, mountPath: /tmp}
- {name: tls, mountPath: /tls, readOnly: true}
{{- end }}

{{/* Five minutes of silence before a restart, since a busy process answers late. */}}
{{- define "lcurve.probes" -}}
readinessProbe:
  httpGet: {path: /health, port: health}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 12
livenessProbe:
  httpGet: {path: /health, port: health}
  periodSeconds: 30
  timeoutSeconds: 20
  failureThreshold: 10
{{- end }}

{{- define "lcurve.claimVolume" -}}
- name: data
  persistentVolumeClaim:
    claimName: {{ .Values.storage.existingClaim | default (print .Release.Name "-data") | quote }}
{{- end }}

{{/* A ReadWriteOnce volume is on one node at a time, so its Pods follow whichever came first. */}}
{{- define "lcurve.claimAffinity" -}}
affinity:
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {{- include "lcurve.release" . | nindent 12 }}
          matchExpressions:
            - {key: app.kubernetes.io/component, operator: In, values: [launcher, files]}
{{- end }}

{{/* The workers' PriorityClass, or nothing. Values that an older release left may lack the key. */}}
{{- define "lcurve.workerPriority" -}}
{{- if ne (toString .Values.workers.lowPriority) "false" -}}
{{ .Release.Namespace }}.{{ .Release.Name }}-worker
{{- end -}}
{{- end }}
