apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clientprofiles.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: ClientProfile
    listKind: ClientProfileList
    plural: clientprofiles
    singular: clientprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cephConnectionRef.name
      name: Connection
      type: string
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
          ClientProfile is one record of ceph-csi-config. StorageClasses give its name
          as their clusterID.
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
            description: ClientProfileSpec says how the drivers use a Ceph cluster.
            properties:
              cephConnectionRef:
                description: CephConnectionRef names a CephConnection in the same
                  namespace.
                properties:
                  name:
                    description: Name is the object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: name must not be empty
                  rule: has(self.name) && size(self.name) > 0
              cephFs:
                description: CephFS is for cephfs drivers.
                properties:
                  cephCsiSecrets:
                    description: Secrets are used where a volume names none.
                    properties:
                      controllerPublishSecret:
                        description: ControllerPublishSecret is for attaching and
                          detaching.
                        properties:
                          name:
                            description: name is unique within a namespace to reference
                              a secret resource.
                            type: string
                          namespace:
                            description: namespace defines the space within which
                              the secret name must be unique.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      nodePublishSecret:
                        description: NodePublishSecret is for mounting. Only rbd uses
                          it.
                        properties:
                          name:
                            description: name is unique within a namespace to reference
                              a secret resource.
                            type: string
                          namespace:
                            description: namespace defines the space within which
                              the secret name must be unique.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  fuseMountOptions:
                    additionalProperties:
                      type: string
                    description: FuseMountOptions are for ceph-fuse.
                    type: object
                  kernelMountOptions:
                    additionalProperties:
                      type: string
                    description: KernelMountOptions are for the kernel client.
                    type: object
                  radosNamespace:
                    description: RadosNamespace cannot be changed, since volumes would
                      be lost from view.
                    type: string
                    x-kubernetes-validations:
                    - message: radosNamespace is immutable
                      rule: self == oldSelf
                  subVolumeGroup:
                    description: SubVolumeGroup holds the volumes.
                    type: string
                type: object
              nfs:
                description: NFS is for nfs drivers.
                type: object
              nvmeof:
                description: NVMeoF is for nvmeof drivers.
                properties:
                  cephCsiSecrets:
                    description: Secrets are used where a volume names none.
                    properties:
                      controllerPublishSecret:
                        description: ControllerPublishSecret is for attaching and
                          detaching.
                        properties:
                          name:
                            description: name is unique within a namespace to reference
                              a secret resource.
                            type: string
                          namespace:
                            description: namespace defines the space within which
                              the secret name must be unique.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      nodePublishSecret:
                        description: NodePublishSecret is for mounting. Only rbd uses
                          it.
                        properties:
                          name:
                            description: name is unique within a namespace to reference
                              a secret resource.
                            type: string
                          namespace:
                            description: namespace defines the space within which
                              the secret name must be unique.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  radosNamespace:
                    description: RadosNamespace cannot be changed, since volumes would
                      be lost from view.
                    type: string
                    x-kubernetes-validations:
                    - message: radosNamespace is immutable
                      rule: self == oldSelf
                type: object
              rbd:
                description: RBD is for rbd drivers.
                properties:
                  cephCsiSecrets:
                    description: Secrets are used where a volume names none.
                    properties:
                      controllerPublishSecret:
                        description: ControllerPublishSecret is for attaching and
                          detaching.
                        properties:
                          name:
                            description: name is unique within a namespace to reference
                              a secret resource.
                            type: string
                          namespace:
                            description: namespace defines the space within which
                              the secret name must be unique.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      nodePublishSecret:
                        description: NodePublishSecret is for mounting. Only rbd uses
                          it.
                        properties:
                          name:
                            description: name is unique within a namespace to reference
                              a secret resource.
                            type: string
                          namespace:
                            description: namespace defines the space within which
                              the secret name must be unique.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  radosNamespace:
                    description: RadosNamespace cannot be changed, since volumes would
                      be lost from view.
                    type: string
                    x-kubernetes-validations:
                    - message: radosNamespace is immutable
                      rule: self == oldSelf
                type: object
            required:
            - cephConnectionRef
            type: object
          status:
            description: PhasedStatus adds a phase to Orlop's status.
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
              message:
                description: Message explains the phase.
                type: string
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
              phase:
                description: Phase is Ready; or else Failed for a profile, and Rejected
                  for a replication.
                type: string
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
