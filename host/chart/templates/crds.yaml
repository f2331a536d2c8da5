{{- include "orlop.fillBlanks" . -}}
{{- /* Helm never upgrades what is in a crds folder, so these are templates. Deleting one would delete all its objects, so it is kept. */ -}}
{{- $crds := dict "root" . -}}
{{- include "orlop.sortCRDs" $crds -}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" -}}
{{- range $crds.ours }}
---
{{ mergeOverwrite . (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
