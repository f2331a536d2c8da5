{{/*
Fills .rights, a dict from a namespace, or "" for the cluster, to a dict from
"group resource names" to verbs. It takes a dict whose root is the chart's context.
With observe in it, they are an observer's whatever the values say.
*/}}
{{- define "orlop.collectRights" -}}
{{- $root := .root -}}
{{- $rights := .rights -}}
{{- $observe := or .observe $root.Values.observe -}}
{{- $needs := $root.Files.Get "generated/needs.yaml" | fromYaml -}}
{{- $providers := include "orlop.builtIn" $root | fromJsonArray -}}
{{- $controllers := include "orlop.controllers" $root | fromJsonArray -}}
{{- $served := append $root.Values.watchNamespaces $root.Release.Namespace -}}
{{- range $need := $needs.rights -}}
  {{- $switch := get $root.Values.settings (.switch | default "") | toString | trim | lower -}}
  {{- if and (has .controller $controllers) (or (not .provider) (has .provider $providers)) (or (not .switch) (has $switch (list "true" "t" "1"))) -}}
    {{- $namespaces := $served -}}
    {{- range dig (.provider | default "") "namespaceSettings" list $needs.providers -}}
      {{- $namespaces = concat $namespaces (get $root.Values.settings . | toString | nospace | splitList "," | compact) -}}
    {{- end -}}
    {{- include "orlop.addNeed" (list $rights $need $namespaces) -}}
    {{- include "orlop.addRules" (list $rights $root.Release.Namespace $need.homeRules $namespaces) -}}
    {{- if not $observe -}}
      {{- include "orlop.addRules" (list $rights (include "orlop.moverNamespace" $root) $need.moverRules $namespaces) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $root.Values.plugins -}}
  {{- include "orlop.addNeed" (list $rights . $served) -}}
{{- end -}}
{{- if $observe }}{{ include "orlop.onlyReading" $rights }}{{ end -}}
{{- end -}}

{{/* Keeps the rights to read named resources. A get on a subresource, or on *, would allow an exec or a proxy. */}}
{{- define "orlop.onlyReading" -}}
{{- $rights := . -}}
{{- range $namespace, $rules := deepCopy $rights -}}
  {{- $kept := dict -}}
  {{- range $key, $verbs := $rules -}}
    {{- range $verbs -}}
      {{- if and (has . (list "get" "list" "watch")) (not (regexMatch "[*/]" (index (splitList " " $key) 1))) -}}
        {{- $_ := set $kept $key (append (get $kept $key | default list) .) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- if or $kept (not $namespace) }}{{ $_ := set $rights $namespace $kept }}{{ else }}{{ $_ := unset $rights $namespace }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "orlop.addNeed" -}}
{{- $rights := index . 0 -}}
{{- $need := index . 1 -}}
{{- $served := index . 2 -}}
{{- include "orlop.addRules" (list $rights "" $need.clusterRules $served) -}}
{{- range $served -}}
  {{- include "orlop.addRules" (list $rights . $need.namespaceRules $served) -}}
{{- end -}}
{{- range $namespace, $rules := $need.otherNamespaceRules -}}
  {{- include "orlop.addRules" (list $rights $namespace $rules $served) -}}
{{- end -}}
{{- end -}}

{{- define "orlop.addRules" -}}
{{- $rights := index . 0 -}}
{{- $namespace := index . 1 -}}
{{- $served := index . 3 -}}
{{- range $rule := index . 2 -}}
  {{- $names := .resourceNames | default list -}}
  {{- /* Needs are those of a host in orlop-system, which stands for all the namespaces that are served. */ -}}
  {{- if and (has "namespaces" .resources) (has "orlop-system" $names) -}}
    {{- $names = concat (without $names "orlop-system") $served | uniq | sortAlpha -}}
  {{- end -}}
  {{- $verbs := get $rights $namespace | default dict -}}
  {{- range $group := .apiGroups -}}
    {{- range $rule.resources -}}
      {{- $key := printf "%s %s %s" $group . (join " " $names) -}}
      {{- $_ := set $verbs $key (concat (get $verbs $key | default list) $rule.verbs) -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $rights $namespace $verbs -}}
{{- end -}}
{{- end -}}

{{/* Prints one namespace's part of .rights. */}}
{{- define "orlop.rules" -}}
rules:
{{- range $key, $verbs := . }}
{{- $parts := splitList " " $key }}
  - apiGroups: [{{ index $parts 0 | quote }}]
    resources: [{{ index $parts 1 | quote }}]
    {{- with slice $parts 2 | compact }}
    resourceNames: {{ toJson . }}
    {{- end }}
    verbs: {{ uniq $verbs | sortAlpha | toJson }}
{{- end }}
{{- end -}}

{{/* Prints a role and its binding to the host. It takes the chart's context, a namespace or "", a name and rights. */}}
{{- define "orlop.role" -}}
{{- $root := index . 0 -}}
{{- $namespace := index . 1 -}}
{{- $name := index . 2 -}}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) -}}
{{- $metadata := dict "name" $name "labels" (include "orlop.labels" $root | fromYaml) -}}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
{{ include "orlop.rules" (index . 3) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $root.Release.Namespace }}, name: {{ include "orlop.serviceAccount" $root }}}
{{- end -}}
