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
