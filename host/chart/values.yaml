image:
  # Required: where you pushed the image that `make image` builds.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  # sha256:…, which pins the host and every provider in the image.
  digest: ""
# Names of Secrets, for the host's, the plugins' and the agent's images.
imagePullSecrets: []

# The image's providers to load. Rights and CRDs follow the choice.
providers: [aws-identity, azure-blob, bucket, ceph, ibm-block, nfs-claims]
# Providers from their own images, by name, as `orlop provider values` prints them.
plugins: {}
# The providers' settings, such as CSI_RENDER_RBAC. Rights follow these too.
settings: {}
# "*" is the default set, NAME adds and -NAME removes.
controllers: []
# More namespaces in which to serve namespaced sources. They must exist.
watchNamespaces: []
# Serve only the objects whose label orlop.dev/instance has this name.
instance: ""
# Only log and count what would change, with rights to read. Such a release can run beside a real one.
observe: false
# Prefixes of the images that providers render, and what replaces each.
imageMirrors: {}
caBundle:
  # A ConfigMap of PEM files, to trust as well as the public CAs.
  configMap: ""
# More flags for `orlop run`, such as --removal-limit=20.
extraArgs: []

# The ValidatingAdmissionPolicy that refuses new pods a claim which a Share has closed.
admissionPolicy: true

# The ClusterRole orlop-ci, for `orlop plan` in a pipeline. It cannot write, or read Secrets. Bind it yourself.
ciRole: false

crds:
  install: true
  # Names or groups of CRDs to leave out. Helm also leaves out those that exist and are not this release's.
  skip: []

agent:
  enabled: false
  # iSCSI login needs a privileged pod. Without it, the agent only reads.
  login: true
  # Default: the release's. It must exist, and allow the privileged Pod Security level.
  namespace: ""

# The Jobs that move volumes to and from a store with a repository.
movers:
  # Default: the release's with the suffix -movers, which the chart makes. Any other must
  # exist, and allow the baseline Pod Security level.
  namespace: ""
  # Default: restic's own. imageMirrors apply.
  image: ""
  # How many run at once: 8 in all by default, and 4 on the volumes of one Backend or CSI driver.
  jobs: 0
  jobsPerBackend: 0
  # As in a pod and its container. Secrets are those of the movers' namespace.
  resources: {}
  env: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  imagePullSecrets: []

monitoring:
  # These two need the Prometheus Operator's CRDs, and get the labels that your Prometheus selects.
  serviceMonitor: false
  alerts: false
  labels: {}
  # How many hours after it was due a Schedule's backup must be complete.
  backupHours: 4
  # A ConfigMap with the label that Grafana's sidecar looks for.
  dashboard: false

replicas: 2
resources:
  requests: {cpu: 100m, memory: 256Mi}
serviceAccountAnnotations: {}
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# /tmp holds the plugins' sockets, and an archive while it is restored.
tmpVolume: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
