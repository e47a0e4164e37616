{{/*
Takes a list of a value's name and a size, and gives bytes. As on shardrank's command line, 2G, 2GB and 2Gi are the same.
*/}}
{{- define "shardrank.bytes" -}}
{{- $size := last . -}}
{{- /* Helm reads a bare number as a float, and would print it with an exponent. */ -}}
{{- $text := ternary (int64 $size) $size (kindIs "float64" $size) | toString | lower | nospace -}}
{{- if not (regexMatch "^[0-9]+(\\.[0-9]+)?([kmgt]i?)?b?$" $text) -}}
{{- fail (printf "%s must be a size such as 2Gi, not %q" (first .) (toString $size)) -}}
{{- end -}}
{{- $unit := get (dict "k" 1024 "m" 1048576 "g" 1073741824 "t" 1099511627776) (regexFind "[kmgt]" $text) | default 1 -}}
{{- mulf (regexFind "^[0-9.]+" $text) $unit | int64 -}}
{{- end }}

{{/*
Takes a list of a component, its `resources`, the bytes that it is told to use, and the bytes that its container needs.
Gives the resources as JSON, with the memory request and limit filled in where they are missing.
*/}}
{{- define "shardrank.resources" -}}
{{- $resources := deepCopy (index . 1 | default dict) -}}
{{- $needed := int64 (index . 3) -}}
{{- $limit := dig "limits" "memory" "" $resources -}}
{{- $request := dig "requests" "memory" "" $resources -}}
{{- if $limit -}}
{{- $name := printf "%s.resources.limits.memory" (first .) -}}
{{- if lt (include "shardrank.bytes" (list $name $limit) | int64) (int64 (index . 2)) -}}
{{- fail (printf "%s is %v, less than the %s is told to use, so its pods would be killed. Raise it, or leave it out." $name $limit (first .)) -}}
{{- end -}}
{{- else -}}
{{- $requested := include "shardrank.bytes" (list (printf "%s.resources.requests.memory" (first .)) ($request | default 0)) -}}
{{- $limit = printf "%dMi" (div (add (max $needed $requested) 1048575) 1048576) -}}
{{- end -}}
{{- merge $resources (dict "limits" (dict "memory" $limit) "requests" (dict "memory" $limit)) | toJson -}}
{{- end }}
