{{- define "orlop.defaultMoverNamespace" -}}
{{- trunc 56 .Release.Namespace }}-movers
{{- end -}}

{{- define "orlop.moverNamespace" -}}
{{- .Values.movers.namespace | default (include "orlop.defaultMoverNamespace" .) -}}
{{- end -}}

{{/* The host's flags for the movers' values but their namespace, as JSON. */}}
{{- define "orlop.moverArgs" -}}
{{- $args := list -}}
{{- range $key, $flag := dict "image" "image" "jobs" "jobs" "jobsPerBackend" "jobs-per-backend" -}}
  {{- with get $.Values.movers $key }}{{ $args = append $args (printf "--mover-%s=%v" $flag .) }}{{ end -}}
{{- end -}}
{{- $pod := dict -}}
{{- range $key, $value := pick .Values.movers "resources" "env" "nodeSelector" "tolerations" "affinity" "priorityClassName" -}}
  {{- if $value }}{{ $_ := set $pod $key $value }}{{ end -}}
{{- end -}}
{{- range .Values.movers.imagePullSecrets -}}
  {{- $_ := set $pod "imagePullSecrets" (append (get $pod "imagePullSecrets" | default list) (dict "name" .)) -}}
{{- end -}}
{{- /* The kubelet would expand $(NAME) with the host's variables. */ -}}
{{- with $pod }}{{ $args = append $args (print "--mover-pod=" (toJson . | replace "$" "$$")) }}{{ end -}}
{{- toJson $args -}}
{{- end -}}
