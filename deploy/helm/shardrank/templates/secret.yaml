{{- if not .Values.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "shardrank.secret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "shardrank.secret" . }}
data:
  {{- range list "token" "redis-password" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
