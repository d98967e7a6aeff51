{{- $workers := .Values.workers }}
{{- $podMemory := printf "%dMi" (add (mul $workers.memoryGiB 1024) 256) }}
{{- /* A count set by `kubectl scale` stands until the value changes. Helm 4 would else refuse to upgrade. */}}
{{- $asked := toString (int $workers.replicas) }}
{{- $live := lookup "apps/v1" "Deployment" .Release.Namespace (print .Release.Name "-worker") }}
{{- $unchanged := eq $asked (dig "metadata" "annotations" "lcurve/replicas-value" "" $live) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-worker
  labels: {{- include "lcurve.labels" (list . "worker") | nindent 4 }}
  annotations:
    lcurve/replicas-value: {{ quote $asked }}
spec:
  replicas: {{ if $unchanged }}{{ $live.spec.replicas }}{{ else }}{{ $asked }}{{ end }}
  # Workers of an old image and a new one must not share a sweep.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "lcurve.labels" (list . "worker") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lcurve.labels" (list . "worker") | nindent 8 }}
    spec:
      {{- include "lcurve.pod" (list . $workers) | nindent 6 }}
      {{- with include "lcurve.workerPriority" . }}
      priorityClassName: {{ quote . }}
      {{- end }}
      # Fill the volume's node last, since the launcher can run nowhere else.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "lcurve.labels" (list . "files") | nindent 20 }}
      containers:
        - name: worker
          {{- include "lcurve.container" (list . $workers.threads $podMemory) | nindent 10 }}
          args:
            - dask
            - worker
            - --protocol=tls
            - --host=$(POD_IP)
            - --name=$(POD_NAME)
            - --nworkers=1
            - --nthreads={{ int $workers.threads }}
            - --memory-limit={{ int $workers.memoryGiB }}GiB
            - --local-directory=/tmp
            - --death-timeout=240
            - --no-dashboard
            - --dashboard-address=$(POD_IP):8787
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- include "lcurve.daskEnvironment" (list . "worker") | nindent 12 }}
            - {name: DASK_DISTRIBUTED__WORKER__HTTP__ROUTES, value: "['distributed.http.health']"}
          ports:
            - {name: health, containerPort: 8787}
          {{- include "lcurve.probes" . | nindent 10 }}
          volumeMounts: {{- include "lcurve.daskMounts" . | nindent 12 }}
      volumes: {{- include "lcurve.daskVolumes" . | nindent 8 }}
