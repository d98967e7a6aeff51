{{- /* The launcher can run only where the volume is, and workers may have filled that node. */}}
{{- with include "lcurve.workerPriority" . }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ quote . }}
  labels: {{- include "lcurve.labels" (list $ "worker") | nindent 4 }}
description: Workers make way for their launcher. A fit that is lost is simply run again.
# Below an ordinary Pod, but above -10, under which an autoscaler adds no node.
value: -1
preemptionPolicy: Never
{{- end }}
