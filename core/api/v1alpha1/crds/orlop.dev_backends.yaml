---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: backends.orlop.dev
spec:
  group: orlop.dev
  names:
    categories:
    - orlop
    kind: Backend
    listKind: BackendList
    plural: backends
    singular: backend
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provider
      name: Provider
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Backend is one storage account or system, and how to log in to
          it.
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
            description: BackendSpec says where a backend is.
            properties:
              config:
                description: Config holds settings that the provider defines. Unknown
                  keys are refused.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              provider:
                description: Provider is the name of the provider that speaks to this
                  backend.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              readOnly:
                description: |-
                  ReadOnly keeps Orlop from writing or deleting backups here. They can
                  still be listed and restored.
                type: boolean
              repository:
                description: Repository makes the backups here encrypted and incremental,
                  and has Jobs move their volumes.
                properties:
                  keySecretRef:
                    description: |-
                      KeySecretRef names a Secret whose key `identity` holds an age identity, which is
                      also restic's password. Without it no backup can be read, so keep a copy elsewhere.
                    properties:
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      namespace:
                        description: Namespace is the Secret's namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                required:
                - keySecretRef
                type: object
              secretRef:
                description: SecretRef names the Secret with the credentials. The
                  provider defines its keys.
                properties:
                  name:
                    description: Name is the Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: Namespace is the Secret's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
            required:
            - provider
            type: object
          status:
            description: BackendStatus is the result of the last check.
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
              id:
                description: ID is the backend's own identity. Backends on one account
                  have the same ID.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              pendingDeletions:
                description: PendingDeletions lists the volumes of deleted Shares
                  that will be deleted when their deletionDelay ends.
                items:
                  description: PendingDeletion records the volumes of a deleted Share
                    until its deletionDelay ends.
                  properties:
                    after:
                      description: After is when the volumes will be deleted.
                      format: date-time
                      type: string
                    backendID:
                      description: BackendID is the id of the backend that the volumes
                        are on.
                      type: string
                    generation:
                      description: Generation is the Share's last generation.
                      format: int64
                      type: integer
                    history:
                      description: History is a copy of the Share's status.history.
                      properties:
                        formerUIDs:
                          description: |-
                            FormerUIDs are the UIDs of earlier Shares with this volumeKey whose data was to be deleted.
                            Volumes that they made count as made by this Share.
                          items:
                            description: |-
                              UID is a type that holds unique ID values, including UUIDs.  Because we
                              don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                              intent and helps make sure that UIDs and names do not get conflated.
                            type: string
                          type: array
                        retained:
                          description: Retained lists the volumes that a deleted Share
                            also used, and kept. This Share does not delete them.
                          items:
                            description: RetainedVolume is a volume that was kept
                              when a Share that used it was deleted.
                            properties:
                              share:
                                description: Share is the deleted Share's name.
                                type: string
                              volume:
                                description: |-
                                  Volume is the volume's name. For per-tenant volumes it is the name that a tenant called "tenant"
                                  would get, and stands for all of them.
                                type: string
                            required:
                            - share
                            - volume
                            type: object
                          type: array
                      type: object
                    parameters:
                      description: Parameters is a copy of the Share's spec.parameters.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    share:
                      description: Share is the Share's name.
                      type: string
                    shareUID:
                      description: ShareUID is the Share's UID.
                      type: string
                    volumeKey:
                      description: VolumeKey is the name by which providers knew the
                        Share.
                      type: string
                    volumes:
                      description: Volumes lists the volumes and folders to delete.
                      items:
                        description: PendingVolume is a volume, or a folder of one,
                          that is to be deleted.
                        properties:
                          id:
                            description: ID is the backend's own id for it, where
                              it assigns one.
                            type: string
                          name:
                            description: Name is the volume's name at the backend.
                            type: string
                          path:
                            description: Path is set if only this folder is to be
                              deleted.
                            type: string
                          tenant:
                            description: Tenant is set for a per-tenant volume.
                            type: string
                        required:
                        - name
                        type: object
                      type: array
                  required:
                  - after
                  - backendID
                  - generation
                  - share
                  - shareUID
                  - volumeKey
                  - volumes
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
