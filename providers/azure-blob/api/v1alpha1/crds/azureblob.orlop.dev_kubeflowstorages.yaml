---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: kubeflowstorages.azureblob.orlop.dev
spec:
  group: azureblob.orlop.dev
  names:
    categories:
    - orlop
    kind: KubeflowStorage
    listKind: KubeflowStorageList
    plural: kubeflowstorages
    singular: kubeflowstorage
  scope: Cluster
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
          KubeflowStorage points at the configuration of StatCan's blob-csi profile
          controller, and has Orlop serve it. Deleting it deletes no claim.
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
            description: KubeflowStorageSpec says where a site keeps its configuration.
            properties:
              demotion:
                description: |-
                  Demotion says what happens to pods that use the claim of a writer who has
                  become a reader. The default is Wait.
                enum:
                - Wait
                - DeletePods
                type: string
              endpoint:
                description: |-
                  Endpoint is the URL of the storage accounts, with {account} for their
                  names. Unset means Azure's public cloud.
                pattern: ^https?://[^?#@\s]+$
                type: string
              envFrom:
                description: EnvFrom holds the former controller's environment. Later
                  entries win.
                items:
                  description: EnvSource is an object whose keys are environment variables.
                  properties:
                    kind:
                      description: Kind is the object's kind.
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    name:
                      description: Name is the object's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    namespace:
                      description: Namespace is the object's namespace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - kind
                  - name
                  - namespace
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              instancesFrom:
                description: |-
                  InstancesFrom is the ConfigMap whose key instances.json lists the volumes
                  that every Profile gets. Unset means the three built-in entries.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: Namespace is the object's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              revocation:
                description: |-
                  Revocation says what happens to pods that use a withdrawn claim. The
                  default is DeletePods.
                enum:
                - Wait
                - DeletePods
                type: string
              sharedFrom:
                description: |-
                  SharedFrom is the ConfigMap of shared buckets. The default is
                  daaas-system/fdi-aaw-configuration.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: Namespace is the object's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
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
        x-kubernetes-validations:
        - message: the name may have 63 characters at most
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
