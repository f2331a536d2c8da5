{{/*
Sets .ours to the CRDs to install, and .others to the names of those that exist
and are not this release's. It takes a dict whose root is the chart's context.
*/}}
{{- define "orlop.sortCRDs" -}}
{{- $root := .root -}}
{{- $wanted := list -}}
{{- if $root.Values.crds.install -}}
  {{- range prepend (include "orlop.builtIn" $root | fromJsonArray) "core" -}}
    {{- range $file, $_ := $root.Files.Glob (printf "generated/crds/%s/*" .) -}}
      {{- $wanted = append $wanted ($root.Files.Get $file | fromYaml) -}}
    {{- end -}}
  {{- end -}}
  {{- range $root.Values.plugins -}}
    {{- $wanted = concat $wanted (.crds | default list | deepCopy) -}}
  {{- end -}}
{{- end -}}
{{- range $skip := ternary $root.Values.crds.skip list (not (empty $wanted)) -}}
  {{- $matched := false -}}
  {{- range $wanted }}{{ $matched = or $matched (has $skip (list .metadata.name .spec.group)) }}{{ end -}}
  {{- if not $matched -}}
    {{- fail (printf "crds.skip: %s is not the name or the group of a CRD that would be installed" $skip) -}}
  {{- end -}}
{{- end -}}
{{- $ours := list -}}
{{- $others := list -}}
{{- range $wanted -}}
  {{- if ne .kind "CustomResourceDefinition" -}}
    {{- fail (printf "plugins: a plugin has a %v among its crds" .kind) -}}
  {{- else if not (or (has .metadata.name $root.Values.crds.skip) (has .spec.group $root.Values.crds.skip)) -}}
    {{- $live := lookup .apiVersion .kind "" .metadata.name -}}
    {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live -}}
    {{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $live -}}
    {{- if or (not $live) (and (eq $release $root.Release.Name) (eq $namespace $root.Release.Namespace)) -}}
      {{- $ours = append $ours . -}}
    {{- else -}}
      {{- $others = append $others .metadata.name -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $_ := set . "ours" $ours -}}
{{- $_ := set . "others" $others -}}
{{- end -}}
