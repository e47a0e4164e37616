image:
  # Build deploy/Dockerfile, and push it where the cluster can pull it.
  repository: shardrank
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with the keys `token` and `redis-password`. Without one, the chart makes random values on install and keeps
# them on upgrade. Tools that only render the chart, such as Argo CD, cannot keep them: set this.
existingSecret: ""

# The address on which the services listen. "*" is every IPv4 and IPv6 address of the pod.
listenHost: "*"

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
  # What tasks may use, such as 2Gi. Unless `resources` says otherwise, the container gets 512Mi more.
  memory: 1Gi
  resources:
    requests: { cpu: "2" }

reducer:
  replicas: 2
  maxReplicas: 8
  threads: 2
  memory: 1Gi
  resources:
    requests: { cpu: "1" }

# How long a pod has after SIGTERM. A worker spends all but 5 s of it on its tasks. Those that it leaves run elsewhere.
terminationGracePeriodSeconds: 60

# Each pod's temporary folder, where a task puts what does not fit in its memory. It is on the node's disk by default.
scratch:
  # How much to reserve for each pod, such as 50Gi. A pod that uses more of the node's disk is evicted.
  size: ""
  # Gives each pod a volume of this class, and of `size`, in place of the node's disk.
  storageClassName: ""

data:
  # A ReadWriteMany claim that every service mounts at `mountPath`, which becomes a data root.
  existingClaim: ""
  mountPath: /data
  # More data roots, such as s3://bucket/prefix. With no root at all, clients stream their input.
  roots: []
  # Required. The exchange, through which large shuffles go: an s3:// URL, or a folder under `mountPath`.
  spill: ""
  # Set this to do without an exchange. Every shuffle then goes through Redis, and a job that outgrows it fails.
  redisOnly: false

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
  # Unless `resources` says otherwise, the container gets twice this: rewriting the append-only file forks, which can
  # double the memory in use.
  maxmemory: 1Gi
  storage: 8Gi
  storageClassName: ""
  resources:
    requests: { cpu: 500m }

# Scales mappers and reducers on shardrank_queue_depth. Needs KEDA, and a Prometheus that scrapes the coordinator.
autoscaling:
  enabled: false
  prometheusUrl: http://prometheus-operated.monitoring:9090

# A PodMonitor, the alerts and the Grafana dashboard. Needs the Prometheus Operator.
monitoring:
  enabled: false
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}
