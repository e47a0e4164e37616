{{- include "shardrank.checkExchange" .Values.data }}
{{- /* `helm upgrade --reuse-values` gives no defaults for values that the installed chart lacked. */}}
{{- $scratch := .Values.scratch | default dict }}
{{- $host := .Values.listenHost | default "*" | trimAll "[]" }}
{{- $extraEnv := dict }}
{{- range .Values.extraEnv }}
{{- $_ := set $extraEnv .name true }}
{{- end }}
{{- range $role := list "coordinator" "mapper" "reducer" }}
{{- $own := get $.Values $role }}
{{- $isWorker := ne $role "coordinator" }}
{{- $data := $.Values.data }}
{{- $resources := deepCopy ($own.resources | default dict) }}
{{- $memory := 0 }}
{{- if $isWorker }}
{{- $memory = include "shardrank.bytes" (list (printf "%s.memory" $role) $own.memory) }}
{{- $resources = include "shardrank.resources" (list $role $resources $memory (add $memory (mul 512 1024 1024))) | fromJson }}
{{- end }}
{{- if and $scratch.size (not $scratch.storageClassName) }}
{{- $resources = merge $resources (dict "requests" (dict "ephemeral-storage" $scratch.size)) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "shardrank.metadata" (list $ $role) | nindent 2 }}
spec:
  {{- if not (and $isWorker $.Values.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "shardrank.selector" (list $ $role) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "shardrank.selector" (list $ $role) | nindent 8 }}
    spec:
      {{- include "shardrank.pod" (list $ 1000) | nindent 6 }}
      {{- with $.Values.serviceAccountName }}
      serviceAccountName: {{ . }}
      {{- end }}
      terminationGracePeriodSeconds: {{ $.Values.terminationGracePeriodSeconds }}
      containers:
        - name: {{ $role }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - {{ $role }}
            - --listen={{ contains ":" $host | ternary (printf "[%s]" $host) $host }}:7070
            {{- if $isWorker }}
            - --threads={{ $own.threads }}
            - --memory={{ $memory }}
            {{- if not (hasKey $extraEnv "SHARDRANK_DRAIN_TIMEOUT") }}
            - --drain-timeout={{ max 1 (sub $.Values.terminationGracePeriodSeconds 5) }}s
            {{- end }}
            {{- end }}
            {{- range concat (ternary (list $data.mountPath) list (ne $data.existingClaim "")) $data.roots }}
            - {{ printf "--data-root=%s" . | quote }}
            {{- end }}
            {{- with $data.spill }}
            - {{ printf "--spill=%s" . | quote }}
            {{- end }}
          env:
            - name: SHARDRANK_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ include "shardrank.secret" $ }}, key: token }
            {{- if $.Values.redis.existingUrlSecret }}
            - name: SHARDRANK_REDIS
              valueFrom:
                secretKeyRef: { name: {{ $.Values.redis.existingUrlSecret }}, key: url }
            {{- else }}
            {{- include "shardrank.redisPassword" (list $ "SHARDRANK_REDIS_PASSWORD") | nindent 12 }}
            - name: SHARDRANK_REDIS
              value: redis://{{ include "shardrank.name" $ }}-redis:6379
            {{- end }}
            {{- if not (hasKey $extraEnv "TMPDIR") }}
            - { name: TMPDIR, value: /tmp }
            {{- end }}
            {{- with $.Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          envFrom: {{ toJson $.Values.extraEnvFrom }}
          ports:
            - { name: http, containerPort: 7070 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          # /healthz does not depend on Redis, so an outage there restarts nothing here.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          resources: {{ toJson $resources }}
          {{- include "shardrank.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if $data.existingClaim }}
            - { name: data, mountPath: {{ quote $data.mountPath }} }
            {{- end }}
      volumes:
        - name: tmp
          {{- include "shardrank.scratchVolume" $scratch | nindent 10 }}
        {{- with $data.existingClaim }}
        - { name: data, persistentVolumeClaim: { claimName: {{ quote . }} } }
        {{- end }}
{{- end }}
