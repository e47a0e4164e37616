image:
  # Build deploy/Dockerfile, and push it where the cluster can pull it.
  repository: shardrank
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with the keys `token` and `redis-password` (letters and digits). Without one, the chart makes random values
# on install and keeps them on upgrade. Tools that only render the chart, such as Argo CD, cannot keep them: set this.
existingSecret: ""

coordinator:
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 1Gi }

mapper:
  replicas: 2
  # The most that autoscaling starts. `replicas` is then the least.
  maxReplicas: 16
  threads: 2
  # What tasks may use. Keep the container's limit at least 300Mi above it.
  memory: 1GB
  resources:
    requests: { cpu: "2", memory: 1536Mi }
    limits: { memory: 1536Mi }

reducer:
  replicas: 2
  maxReplicas: 8
  threads: 2
  memory: 1GB
  resources:
    requests: { cpu: "1", memory: 1536Mi }
    limits: { memory: 1536Mi }

# How long a pod has to finish its tasks after SIGTERM. Those that it leaves run again elsewhere.
terminationGracePeriodSeconds: 60

data:
  # A ReadWriteMany claim that every service mounts at `mountPath`, which becomes a data root.
  existingClaim: ""
  mountPath: /data
  # More data roots, such as s3://bucket/prefix. With no root at all, clients stream their input.
  roots: []
  # Where runs go past the shuffle budget: an s3:// URL, or a folder under `mountPath`.
  spill: ""

# For every service: S3 credentials, or any other SHARDRANK_* variable.
extraEnv: []
extraEnvFrom: []
serviceAccountName: ""
nodeSelector: {}
tolerations: []

redis:
  # A Secret whose key `url` names your own Redis. The chart then runs none.
  existingUrlSecret: ""
  image: redis:7.4-alpine
  maxmemory: 1gb
  storage: 8Gi
  storageClassName: ""
  resources:
    requests: { cpu: 500m, memory: 2Gi }
    # Rewriting the append-only file forks, which can double the memory in use.
    limits: { memory: 2Gi }

# Scales mappers and reducers on shardrank_queue_depth. Needs KEDA, and a Prometheus that scrapes the coordinator.
autoscaling:
  enabled: false
  prometheusUrl: http://prometheus-operated.monitoring:9090

# A PodMonitor, the alerts and the Grafana dashboard. Needs the Prometheus Operator.
monitoring:
  enabled: false
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}
