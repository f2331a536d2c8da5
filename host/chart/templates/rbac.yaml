{{- include "orlop.fillBlanks" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "orlop.serviceAccount" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "orlop.labels" . | nindent 4 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}

{{- $name := include "orlop.name" . }}
{{- $rights := dict }}
{{- include "orlop.collectRights" (dict "root" . "rights" $rights) }}
{{- $movers := include "orlop.defaultMoverNamespace" . }}
{{- if hasKey $rights $movers }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $movers }}
  labels: {pod-security.kubernetes.io/enforce: baseline}
  # While it was being deleted, the release could not be installed again.
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
{{- range $namespace, $verbs := $rights }}
{{- include "orlop.role" (list $ $namespace $name $verbs) }}
{{- end }}

{{- /* RBAC cannot limit create by name. The rights of a real host do for an observing one too. */}}
{{- $leases := ternary (printf "%s %s-observer" $name $name) $name (empty .Values.observe) }}
{{- $lease := dict "coordination.k8s.io leases " (list "create") (print "coordination.k8s.io leases " $leases) (list "get" "update") }}
{{- include "orlop.role" (list . .Release.Namespace (print $name ":leader-election") $lease) }}
