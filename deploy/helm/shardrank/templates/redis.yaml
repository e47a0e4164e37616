{{- if not .Values.redis.existingUrlSecret }}
{{- $maxmemory := include "shardrank.bytes" (list "redis.maxmemory" .Values.redis.maxmemory) }}
{{- if and (eq $maxmemory "0") (not (dig "limits" "memory" "" (.Values.redis.resources | default dict))) }}
{{- fail "With redis.maxmemory=0, set redis.resources.limits.memory." }}
{{- end }}
apiVersion: v1
kind: Service
metadata: {{- include "shardrank.metadata" (list . "redis") | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "shardrank.selector" (list . "redis") | nindent 4 }}
  ports:
    - { name: redis, port: 6379 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "shardrank.metadata" (list . "redis") | nindent 2 }}
spec:
  serviceName: {{ include "shardrank.name" . }}-redis
  replicas: 1
  selector:
    matchLabels: {{- include "shardrank.selector" (list . "redis") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "shardrank.selector" (list . "redis") | nindent 8 }}
    spec:
      {{- include "shardrank.pod" (list . 999) | nindent 6 }}
      containers:
        - name: redis
          image: {{ .Values.redis.image }}
          args:
            - redis-server
            - --appendonly
            - "yes"
            - --maxmemory
            - {{ quote $maxmemory }}
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(REDISCLI_AUTH)
          env: {{- include "shardrank.redisPassword" (list . "REDISCLI_AUTH") | nindent 12 }}
          ports:
            - { name: redis, containerPort: 6379 }
          # Redis accepts connections while it loads its file, but answers PONG only afterwards.
          livenessProbe:
            tcpSocket: { port: redis }
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [sh, -c, "redis-cli -h 127.0.0.1 ping | grep -q PONG"]
            periodSeconds: 2
          resources: {{ include "shardrank.resources" (list "redis" .Values.redis.resources $maxmemory (mul 2 $maxmemory)) }}
          {{- include "shardrank.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClassName }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.redis.storage }} }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "shardrank.metadata" (list . "redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "shardrank.selector" (list . "redis") | nindent 6 }}
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: shardrank
              app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}
