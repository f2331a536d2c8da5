{{- include "orlop.fillBlanks" . -}}
{{- if and (not .Values.observe) (has "self-service" (include "orlop.controllers" . | fromJsonArray)) }}
{{- range .Files.Get "generated/tenant-roles.yaml" | fromYamlArray }}
{{- $_ := set .metadata "name" (print (include "orlop.name" $) (trimPrefix "orlop" .metadata.name)) }}
{{- $_ = merge .metadata.labels (include "orlop.labels" $ | fromYaml) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
