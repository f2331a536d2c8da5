{{- include "orlop.fillBlanks" . -}}
{{- if .Values.ciRole }}
{{- /* It can read what an observing host can, in any namespace, but for Secrets. */}}
{{- $rights := dict }}
{{- include "orlop.collectRights" (dict "root" . "rights" $rights "observe" true) }}
{{- $verbs := list "get" "list" }}
{{- $lease := printf "orlop-%s" .Values.instance | trimSuffix "-" }}
{{- $readable := dict "orlop.dev * " $verbs (print "coordination.k8s.io leases " $lease) $verbs }}
{{- range $rights }}
  {{- range $key, $_ := . }}
    {{- if ne (index (splitList " " $key) 1) "secrets" }}{{ $_ := set $readable $key $verbs }}{{ end }}
  {{- end }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "orlop.name" . }}-ci
  labels: {{- include "orlop.labels" . | nindent 4 }}
{{ include "orlop.rules" $readable }}
{{- end }}
