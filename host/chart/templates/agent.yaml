{{- include "orlop.fillBlanks" . -}}
{{- if .Values.agent.enabled }}
{{- $namespace := .Values.agent.namespace | default .Release.Namespace }}
{{- $labels := toJson (dict "app.kubernetes.io/name" "orlop-agent") -}}
# This limits each agent to its own node's record, which RBAC cannot say.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: orlop-agent, labels: {{ $labels }}}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - operations: [CREATE, UPDATE]
        apiGroups: [orlop.dev]
        apiVersions: ["*"]
        resources: [nodeinitiators, nodeinitiators/status]
  matchConditions:
    - name: is-agent
      expression: request.userInfo.username == "system:serviceaccount:{{ $namespace }}:orlop-agent"
  validations:
    - expression: object.metadata.name in request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([])
      message: an agent may write only the NodeInitiators of the node that its token is bound to
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: orlop-agent, labels: {{ $labels }}}
spec:
  policyName: orlop-agent
  validationActions: [Deny]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: orlop-agent, namespace: {{ quote $namespace }}, labels: {{ $labels }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: orlop-agent, labels: {{ $labels }}}
rules:
  - {apiGroups: [orlop.dev], resources: [nodeinitiators], verbs: [list, watch, create, update]}
  - {apiGroups: [orlop.dev], resources: [nodeinitiators/status], verbs: [update]}
  - {apiGroups: [orlop.dev], resources: [arrayhosts], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: orlop-agent, labels: {{ $labels }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: orlop-agent}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $namespace }}, name: orlop-agent}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: orlop-agent, namespace: {{ quote $namespace }}, labels: {{ $labels }}}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      serviceAccountName: orlop-agent
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      {{- include "orlop.pullSecrets" . | nindent 6 }}
      containers:
        - name: agent
          image: {{ include "orlop.image" . | quote }}
          args: [agent, --host-root=/host]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources:
            requests: {cpu: 5m, memory: 48Mi}
      {{- if .Values.agent.login }}
          securityContext: {runAsUser: 0, privileged: true, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: root, mountPath: /host/, mountPropagation: HostToContainer}
      hostNetwork: true
      volumes:
        - {name: root, hostPath: {path: /, type: Directory}}
      {{- else }}
          securityContext:
            runAsUser: 0
            seccompProfile: {type: RuntimeDefault}
            {{- include "orlop.confinement" . | nindent 12 }}
          volumeMounts:
            - {name: iscsi, mountPath: /host/etc/iscsi, readOnly: true, mountPropagation: HostToContainer}
            - {name: nvme, mountPath: /host/etc/nvme, readOnly: true, mountPropagation: HostToContainer}
            - {name: sys, mountPath: /host/sys, readOnly: true, mountPropagation: HostToContainer}
      volumes:
        - {name: iscsi, hostPath: {path: /etc/iscsi, type: DirectoryOrCreate}}
        - {name: nvme, hostPath: {path: /etc/nvme, type: DirectoryOrCreate}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
      {{- end }}
{{- end }}
