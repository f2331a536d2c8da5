{{- include "orlop.fillBlanks" . -}}
{{- /* Refuses values that the schema cannot. */ -}}
{{- $builtIn := include "orlop.builtIn" . | fromJsonArray -}}
{{- if not (or $builtIn .Values.plugins) -}}
  {{- fail "providers and plugins are both empty; name at least one" -}}
{{- end -}}
{{- if eq .Values.instance "default" -}}
  {{- fail "instance: \"default\" stands for the default instance; leave the name empty" -}}
{{- end -}}

{{- $providers := (.Files.Get "generated/needs.yaml" | fromYaml).providers -}}
{{- $declared := list -}}
{{- range $builtIn -}}
  {{- $declared = concat $declared ((get $providers .).settings | default list) -}}
{{- end -}}
{{- range $name, $_ := .Values.settings -}}
  {{- if not (or (has $name $declared) $.Values.plugins) -}}
    {{- fail (printf "settings: no chosen provider has the setting %s; they have [%s], and other variables go under extraEnv" $name (join ", " $declared)) -}}
  {{- end -}}
{{- end -}}
{{- range .Values.extraEnv -}}
  {{- if and (has .name $declared) (not .valueFrom) -}}
    {{- fail (printf "extraEnv: put %s under settings, so that the host's rights follow it" .name) -}}
  {{- end -}}
{{- end -}}
{{- range .Values.extraArgs -}}
  {{- if regexMatch "^(-n|--(namespace|watch-namespaces|providers|controllers|instance|plugin-dir|plugin-pins|leader-elect|observe|mover-namespace)(=|$))" . -}}
    {{- fail (printf "extraArgs: the chart sets %s from its values, so that the host's rights follow it" .) -}}
  {{- end -}}
{{- end -}}
{{- if eq (include "orlop.moverNamespace" .) .Release.Namespace -}}
  {{- fail "movers.namespace cannot be the release's, since the movers run as root" -}}
{{- end -}}
{{- if and .Values.observe .Values.agent.enabled -}}
  {{- fail "observe excludes agent.enabled, since the agent writes and logs in to arrays" -}}
{{- end -}}
{{- if and .Values.monitoring.alerts (not .Values.monitoring.serviceMonitor) -}}
  {{- fail "monitoring.alerts needs monitoring.serviceMonitor, whose labels the alerts select" -}}
{{- end -}}
