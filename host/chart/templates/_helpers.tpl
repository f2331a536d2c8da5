{{/* Helm drops a key that a values file leaves blank, as when its items are commented out. */}}
{{- define "orlop.fillBlanks" -}}
{{- range list "plugins" "settings" "caBundle" "agent" "movers" "monitoring" "resources" "podLabels" "podSecurityContext" -}}
  {{- $_ := set $.Values . (get $.Values . | default dict) -}}
{{- end -}}
{{- range list "providers" "controllers" "watchNamespaces" -}}
  {{- $_ := set $.Values . (get $.Values . | default list) -}}
{{- end -}}
{{- $_ := set .Values "instance" (.Values.instance | default "") -}}
{{- end -}}

{{- define "orlop.name" -}}
{{- printf "orlop-%s" .Values.instance | trimSuffix "-" -}}{{ if .Values.observe }}-observer{{ end -}}
{{- end -}}

{{- define "orlop.serviceAccount" -}}
orlop{{ if .Values.observe }}-observer{{ end -}}
{{- end -}}

{{- define "orlop.labels" -}}
app.kubernetes.io/name: orlop
{{- end -}}

{{- define "orlop.selector" -}}
app.kubernetes.io/name: orlop
app.kubernetes.io/instance: {{ include "orlop.name" . }}
{{- end -}}

{{- define "orlop.image" -}}
{{- with .Values.image -}}
{{- required "set image.repository to where you pushed Orlop's image; `make image PUSH=REPOSITORY:TAG` builds and pushes it" .repository -}}
:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "orlop.pullSecrets" -}}
{{- with .Values.imagePullSecrets -}}
imagePullSecrets:
{{- range . }}
  - name: {{ quote . }}
{{- end }}
{{- end -}}
{{- end -}}

{{- define "orlop.confinement" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end -}}

{{/* The chosen providers of Orlop's own image, as JSON. A plugin replaces one of its name. */}}
{{- define "orlop.builtIn" -}}
{{- $known := (.Files.Get "generated/needs.yaml" | fromYaml).providers -}}
{{- $chosen := list -}}
{{- range .Values.providers | uniq | sortAlpha -}}
  {{- if hasKey $.Values.plugins . -}}
  {{- else if hasKey $known . -}}
    {{- $chosen = append $chosen . -}}
  {{- else -}}
    {{- fail (printf "providers: unknown provider %q; the image has %s, and others go under plugins" . (keys $known | sortAlpha | join ", ")) -}}
  {{- end -}}
{{- end -}}
{{- toJson $chosen -}}
{{- end -}}

{{/* The controllers that `orlop run` would choose, as JSON. */}}
{{- define "orlop.controllers" -}}
{{- $isDefault := (.Files.Get "generated/needs.yaml" | fromYaml).controllers -}}
{{- $added := list -}}
{{- range without .Values.controllers "*" -}}
  {{- if not (hasKey $isDefault (trimPrefix "-" .)) -}}
    {{- fail (printf "controllers: unknown controller %q; the known ones are %s" . (keys $isDefault | sortAlpha | join ", ")) -}}
  {{- else if not (hasPrefix "-" .) -}}
    {{- $added = append $added . -}}
  {{- end -}}
{{- end -}}
{{- $withDefaults := or (has "*" .Values.controllers) (not $added) -}}
{{- $chosen := list -}}
{{- range $name, $default := $isDefault -}}
  {{- if and (or (has $name $added) (and $withDefaults $default)) (not (has (print "-" $name) $.Values.controllers)) -}}
    {{- $chosen = append $chosen $name -}}
  {{- end -}}
{{- end -}}
{{- toJson $chosen -}}
{{- end -}}
