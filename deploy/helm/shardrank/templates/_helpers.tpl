{{/* Short enough for the longest suffix, and for the label that a StatefulSet adds to its pods. */}}
{{- define "shardrank.name" -}}
{{- ternary .Release.Name (printf "%s-shardrank" .Release.Name) (contains "shardrank" .Release.Name) | trunc 46 | trimSuffix "-" -}}
{{- end }}

{{- define "shardrank.secret" -}}
{{- .Values.existingSecret | default (include "shardrank.name" .) -}}
{{- end }}

{{/* Takes a list of the root context and a component. */}}
{{- define "shardrank.selector" -}}
app.kubernetes.io/name: shardrank
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes a list of the root context and a component. */}}
{{- define "shardrank.metadata" -}}
name: {{ include "shardrank.name" (first .) }}-{{ last . }}
labels:
  {{- include "shardrank.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* Takes a list of the root context and the image's user id. */}}
{{- define "shardrank.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
# Service links would add SHARDRANK_* variables of their own.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
imagePullSecrets: {{ toJson $values.image.pullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
{{- end }}

{{- define "shardrank.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* Takes a list of the root context and a variable's name. */}}
{{- define "shardrank.redisPassword" -}}
- name: {{ last . }}
  valueFrom:
    secretKeyRef: { name: {{ include "shardrank.secret" (first .) }}, key: redis-password }
{{- end }}

{{/* Takes `data`, and fails unless every pod would see the same exchange, or the user has chosen to have none. */}}
{{- define "shardrank.checkExchange" -}}
{{- if and .spill .redisOnly -}}
{{- fail "data.spill and data.redisOnly are both set. Choose one." -}}
{{- else if not (or .spill .redisOnly) -}}
{{- fail "Set data.spill to the exchange that large shuffles go through: an s3:// URL, or a folder on data.existingClaim. Or set data.redisOnly=true, and a job whose shuffle outgrows Redis will fail." -}}
{{- else if and .spill (not (hasPrefix "s3://" .spill)) -}}
{{- if not (and .existingClaim (hasPrefix (printf "%s/" (clean .mountPath)) (printf "%s/" (clean .spill)))) -}}
{{- fail (printf "data.spill is %s, which the pods do not share. Use an s3:// URL, or set data.existingClaim and use a folder under %s." .spill .mountPath) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* Takes `scratch`. The volume is never in memory, since it holds what did not fit there. */}}
{{- define "shardrank.scratchVolume" -}}
{{- if .storageClassName -}}
ephemeral:
  volumeClaimTemplate:
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: {{ quote .storageClassName }}
      resources:
        requests: { storage: {{ required "scratch.storageClassName needs scratch.size" .size | toJson }} }
{{- else -}}
emptyDir: {{ ternary (dict "sizeLimit" .size) dict (not (empty .size)) | toJson }}
{{- end -}}
{{- end }}
