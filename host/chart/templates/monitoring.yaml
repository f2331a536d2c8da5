{{- include "orlop.fillBlanks" . -}}
{{- $name := include "orlop.name" . }}
{{- $labels := merge (include "orlop.labels" . | fromYaml) (.Values.monitoring.labels | default dict) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "orlop.selector" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "orlop.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "orlop.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.alerts }}
{{- $ours := printf "namespace=%q, job=%q" .Release.Namespace $name }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  groups:
    - name: orlop
      rules:
        - alert: OrlopHasNoLeader
          expr: absent(leader_election_master_status{ {{- $ours -}} } == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of Orlop in {{ .Release.Namespace }} is working.
            description: Volumes stay mounted, but no access is granted or withdrawn. See the pods' logs.
        - alert: OrlopPluginDown
          expr: orlop_plugin_up{ {{- $ours -}} } == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The plugin {{ "{{ $labels.provider }} is down in {{ $labels.pod }}" }}.
            description: Its objects stay as they are. The pod's log has the cause.
        - alert: OrlopPluginRestarting
          expr: increase(orlop_plugin_restarts_total{ {{- $ours -}} }[15m]) > 3 and orlop_plugin_up{ {{- $ours -}} } == 1
          labels: {severity: warning}
          annotations:
            summary: The plugin {{ "{{ $labels.provider }} keeps crashing in {{ $labels.pod }}" }}.
            description: The pod's log has the cause.
        - alert: OrlopRemovalHeld
          expr: orlop_held_removals{ {{- $ours -}} } > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The {{ "{{ $labels.kind }} {{ $labels.name }} would lose {{ $value }}" }} claims or hosts.
            description: Correct its input, or read the list with `orlop approve` and approve it.
        - alert: OrlopReconcilesFailing
          expr: sum by (namespace, controller) (rate(orlop_reconciles_total{ {{- $ours }}, result="error"}[5m])) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: The controller {{ "{{ $labels.controller }}" }} has been failing for half an hour.
            description: The objects and their causes are in `orlop status`.
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    grafana_dashboard: "1"
    {{- include "orlop.labels" . | nindent 4 }}
data:
  orlop.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
