apiVersion: v1
kind: Service
metadata: {{- include "shardrank.metadata" (list . "coordinator") | nindent 2 }}
spec:
  selector: {{- include "shardrank.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - { name: http, port: 7070, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "shardrank.metadata" (list . "coordinator") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "shardrank.selector" (list . "coordinator") | nindent 6 }}
