---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: podidentitywebhooks.aws.orlop.dev
spec:
  group: aws.orlop.dev
  names:
    categories:
    - orlop
    kind: PodIdentityWebhook
    listKind: PodIdentityWebhookList
    plural: podidentitywebhooks
    singular: podidentitywebhook
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.objectCount
      name: Objects
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PodIdentityWebhook runs the webhook that gives pods the IAM role of their
          service account. Its objects go in its namespace. A cluster needs only one.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: PodIdentityWebhookSpec holds what differs from the defaults.
              It may be empty.
            properties:
              certificate:
                description: |-
                  Certificate says where the serving certificate comes from. By default Orlop
                  makes and renews a self-signed one; on OpenShift the service CA does.
                properties:
                  certManager:
                    description: CertManager has cert-manager issue the certificate.
                    properties:
                      issuerRef:
                        description: IssuerRef names the issuer. By default Orlop
                          adds a self-signed one.
                        properties:
                          group:
                            description: Group is by default cert-manager.io.
                            type: string
                          kind:
                            description: Kind is by default Issuer.
                            type: string
                          name:
                            description: Name is the issuer's name.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                  secretName:
                    description: |-
                      SecretName names a Secret with tls.crt, tls.key and, unless the certificate
                      is self-signed, ca.crt. Renewing it is up to you.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set secretName or certManager, not both
                  rule: '!(has(self.secretName) && has(self.certManager))'
              excludeNamespaces:
                description: ExcludeNamespaces lists namespaces whose pods the webhook
                  never sees.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                type: array
                x-kubernetes-list-type: set
              failurePolicy:
                description: |-
                  FailurePolicy Fail refuses new pods while the webhook is down, where Ignore,
                  the default, starts them without credentials. Fail takes effect once the
                  webhook is up, and skips the namespaces that the webhook depends on.
                enum:
                - Ignore
                - Fail
                type: string
              hardened:
                description: |-
                  Hardened gives the webhook a readiness probe, spreading, a grace period for
                  new service accounts and no right to Secrets. It is on by default, except on
                  OpenShift, where turning it on restarts the pods that OpenShift made.
                type: boolean
              image:
                description: |-
                  Image is the webhook's. The default is AWS's public image, or on OpenShift
                  the value of AWS_POD_IDENTITY_WEBHOOK_IMAGE.
                maxLength: 512
                pattern: ^\S*$
                type: string
              imagePullSecrets:
                description: ImagePullSecrets name Secrets for pulling the image.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
                x-kubernetes-list-type: atomic
              nodeSelector:
                additionalProperties:
                  type: string
                description: NodeSelector replaces the default, which on OpenShift
                  is the control plane.
                type: object
              region:
                description: Region becomes AWS_REGION in pods. On OpenShift the default
                  is the cluster's.
                pattern: ^[a-z0-9]+(-[a-z0-9]+)+$
                type: string
              regionalSTS:
                description: RegionalSTS has pods use their region's STS endpoint.
                type: boolean
              reinvocationPolicy:
                description: |-
                  ReinvocationPolicy IfNeeded also gives the role to containers that later
                  webhooks inject. It is the default, except on OpenShift, where that is Never.
                enum:
                - IfNeeded
                - Never
                type: string
              replicas:
                description: |-
                  Replicas is by default 2, or 1 in a single-node cluster. One replica gets
                  no PodDisruptionBudget.
                format: int32
                minimum: 1
                type: integer
              resources:
                description: Resources replaces the container's default requests.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              tls:
                description: TLS replaces the webhook's defaults, and OpenShift's
                  TLS profile.
                properties:
                  cipherSuites:
                    description: CipherSuites are IANA names.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  minVersion:
                    description: MinVersion is the oldest protocol version.
                    enum:
                    - VersionTLS10
                    - VersionTLS11
                    - VersionTLS12
                    - VersionTLS13
                    type: string
                type: object
              tokenAudience:
                description: TokenAudience is that of the pods' tokens. The default
                  is sts.amazonaws.com.
                type: string
              tokenExpirationSeconds:
                description: TokenExpirationSeconds is the life of the pods' tokens.
                  The default is a day.
                format: int64
                minimum: 600
                type: integer
              tolerations:
                description: Tolerations are added to the default ones.
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            description: |-
              SourceStatus is the status that Orlop gives to a source, an object that a
              provider renders into others. Providers embed it in their source kinds.
            properties:
              conditions:
                description: Conditions always include Ready.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              objectCount:
                description: ObjectCount is the number of objects that are rendered
                  from the source.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              relatedObjects:
                description: RelatedObjects lists the first 64 of them.
                items:
                  description: RelatedObject names an object that is rendered from
                    a source.
                  properties:
                    group:
                      description: Group is empty for the core group.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is empty for a cluster-scoped object.
                      type: string
                    resource:
                      description: Resource is the kind's lower-case plural.
                      type: string
                  required:
                  - name
                  - resource
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              warnings:
                description: Warnings lists the first 10 warnings. They do not affect
                  Ready.
                items:
                  type: string
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
