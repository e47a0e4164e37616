{{- if .Values.autoscaling.enabled }}
{{- range $role := list "mapper" "reducer" }}
{{- $own := get $.Values $role }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "shardrank.metadata" (list $ $role) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "shardrank.name" $ }}-{{ $role }}
  minReplicaCount: {{ $own.replicas }}
  maxReplicaCount: {{ $own.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ quote $.Values.autoscaling.prometheusUrl }}
        # Running tasks count too: otherwise busy workers with an empty queue would be scaled away.
        query: sum(max by (state) (shardrank_queue_depth{namespace="{{ $.Release.Namespace }}", queue="{{ $role }}"}))
        # One task for each thread. A job queues at most two, so a higher aim would never scale up for one large job.
        threshold: {{ quote $own.threads }}
{{- end }}
{{- end }}
