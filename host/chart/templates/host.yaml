{{- include "orlop.fillBlanks" . -}}
{{- $builtIn := include "orlop.builtIn" . | fromJsonArray }}
{{- $security := deepCopy .Values.podSecurityContext }}
{{- /* A plugin's image may name no user. OpenShift assigns one, and refuses any other. */}}
{{- if and .Values.plugins (not (hasKey $security "runAsUser")) (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
{{- $_ := set $security "runAsUser" 65532 }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "orlop.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "orlop.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "orlop.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "orlop.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "orlop.serviceAccount" . }}
      securityContext: {{- toYaml $security | nindent 8 }}
      # The host gives its controllers 30 s to end, and then gives up its Lease.
      terminationGracePeriodSeconds: 45
      {{- include "orlop.pullSecrets" . | nindent 6 }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "orlop.selector" . | nindent 14 }}
      {{- if .Values.plugins }}
      # A plugin's image may hold nothing else, so the first container brings the program that copies.
      initContainers:
        - name: stage
          image: {{ include "orlop.image" . | quote }}
          args: {{ concat (list "stage" "host" "/plugins") $builtIn | toJson }}
          {{- include "orlop.staging" . | nindent 10 }}
        {{- range $name, $plugin := .Values.plugins }}
        - name: {{ print "plugin-" $name | quote }}
          image: {{ quote .image }}
          command: [/plugins/orlop]
          {{- $sums := ternary (list .sha256) (.sha256 | default list) (kindIs "string" .sha256) }}
          args: {{ concat (list "stage" "plugin" "/plugins" $name (.path | default (print "/orlop-provider-" $name))) $sums | toJson }}
          {{- include "orlop.staging" $ | nindent 10 }}
        {{- end }}
      {{- end }}
      containers:
        - name: orlop
          image: {{ include "orlop.image" . | quote }}
          args:
            - run
            - --leader-elect
            - --namespace={{ .Release.Namespace }}
            - --providers={{ concat $builtIn (keys .Values.plugins) | sortAlpha | join "," }}
            {{- with .Values.controllers }}
            - --controllers={{ join "," . }}
            {{- end }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.instance }}
            - --instance={{ . }}
            {{- end }}
            {{- if ne (include "orlop.moverNamespace" .) (include "orlop.defaultMoverNamespace" .) }}
            - --mover-namespace={{ .Values.movers.namespace }}
            {{- end }}
            {{- if .Values.observe }}
            - --observe
            {{- end }}
            {{- if .Values.plugins }}
            - --plugin-dir=/plugins
            - --plugin-pins=/plugins/SHA256SUMS
            {{- end }}
            {{- range $from, $to := .Values.imageMirrors }}
            - {{ printf "--image-mirror=%s=%s" $from $to | quote }}
            {{- end }}
            {{- range concat (include "orlop.moverArgs" . | fromJsonArray) (.Values.extraArgs | default list) }}
            - {{ quote . }}
            {{- end }}
          {{- if or .Values.settings .Values.caBundle.configMap .Values.extraEnv }}
          env:
            {{- range $name, $value := .Values.settings }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- if .Values.caBundle.configMap }}
            - {name: SSL_CERT_DIR, value: /etc/orlop/ca}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          # A plugin that hangs delays the start.
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- include "orlop.confinement" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.plugins }}
            - {name: plugins, mountPath: /plugins, readOnly: true}
            {{- end }}
            {{- if .Values.caBundle.configMap }}
            - {name: ca, mountPath: /etc/orlop/ca, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: tmp
          {{- .Values.tmpVolume | default (dict "emptyDir" dict) | toYaml | nindent 10 }}
        {{- if .Values.plugins }}
        - {name: plugins, emptyDir: {}}
        {{- end }}
        {{- with .Values.caBundle.configMap }}
        - {name: ca, configMap: {name: {{ quote . }}}}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "orlop.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "orlop.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "orlop.selector" . | nindent 6 }}
{{- end }}

{{- define "orlop.staging" -}}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext: {{- include "orlop.confinement" . | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: plugins, mountPath: /plugins}
{{- end }}
