apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clientprofilemappings.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: ClientProfileMapping
    listKind: ClientProfileMappingList
    plural: clientprofilemappings
    singular: clientprofilemapping
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          ClientProfileMapping pairs profiles and pools with those of a peer cluster,
          so that volumes are found after a failover.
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
            description: ClientProfileMappingSpec lists the pairs.
            properties:
              mappings:
                description: Mappings of the same two profiles are combined.
                items:
                  description: Mapping pairs two profiles, and their pools.
                  properties:
                    blockPoolIdMapping:
                      description: BlockPoolIDMapping lists pairs of pool ids.
                      items:
                        description: PoolIDPair is a local pool's id and a remote
                          pool's.
                        items:
                          type: string
                        maxItems: 2
                        minItems: 2
                        type: array
                      type: array
                    localClientProfile:
                      description: LocalClientProfile is the profile here.
                      type: string
                    remoteClientProfile:
                      description: RemoteClientProfile is the profile in the peer
                        cluster.
                      type: string
                  required:
                  - localClientProfile
                  - remoteClientProfile
                  type: object
                type: array
            required:
            - mappings
            type: object
          status:
            description: |-
              SourceStatus is the status that Orlop gives to a source, an object that a
              provider renders into others. Providers embed it in their source kinds.
            properties:
              conditions:
                description: Conditions always include Ready.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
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
