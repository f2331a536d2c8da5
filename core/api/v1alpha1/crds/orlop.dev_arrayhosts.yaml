---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: arrayhosts.orlop.dev
spec:
  group: orlop.dev
  names:
    categories:
    - orlop
    kind: ArrayHost
    listKind: ArrayHostList
    plural: arrayhosts
    singular: arrayhost
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .status.arrayName
      name: Array
      type: string
    - jsonPath: .status.hostName
      name: Host
      type: string
    - jsonPath: .status.connectivity
      name: Connectivity
      type: string
    - jsonPath: .status.origin
      name: Origin
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.ports
      name: Ports
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ArrayHost is Orlop's record of one node's definition on one array. Deleting
          it removes nothing from the array, but Orlop forgets that it created the host.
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
            description: ArrayHostSpec names the node and the array. Orlop writes
              it.
            properties:
              access:
                description: |-
                  Access records how to reach the array, so that the host can be removed after the attachment, the
                  PV and the node have gone.
                properties:
                  address:
                    description: Address is the array's management address.
                    type: string
                  entry:
                    description: Entry picks the array's login from a Secret that
                      holds several.
                    type: string
                  secretRef:
                    description: SecretRef names the CSI driver's Secret for the array.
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
                  volumeHandle:
                    description: VolumeHandle is the handle of the attached volume
                      through which Orlop found the array, if any.
                    type: string
                required:
                - address
                - secretRef
                type: object
              arrayID:
                description: ArrayID is the array's own identity, whatever address
                  it is reached at.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: arrayID cannot change
                  rule: self == oldSelf
              nodeName:
                description: NodeName is the Node's name.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: nodeName cannot change
                  rule: self == oldSelf
              policy:
                description: Policy names the HostPolicy that looks after the host.
                type: string
              provider:
                description: Provider is the name of the provider that speaks to the
                  array.
                type: string
            required:
            - access
            - arrayID
            - nodeName
            - policy
            - provider
            type: object
          status:
            description: ArrayHostStatus is the state of the host when the array was
              last asked.
            properties:
              arrayName:
                description: ArrayName is the array's name for itself.
                type: string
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
              connectivity:
                description: Connectivity is the host's transport.
                enum:
                - iscsi
                - fc
                - nvmeofc
                type: string
              hostName:
                description: HostName is the host's name on the array.
                type: string
              keepDefinition:
                description: KeepDefinition records that the node asked never to be
                  undefined.
                type: boolean
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              options:
                description: Options are the provider's own settings for the host.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              origin:
                description: Origin says who made the host. Orlop only ever removes
                  its own.
                enum:
                - Creating
                - Created
                - Adopted
                type: string
              ports:
                description: Ports are the node's initiators that the host has, or
                  is being given.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              targets:
                description: Targets are the iSCSI targets that the node's agent is
                  to log in to.
                items:
                  description: ISCSITarget is an iSCSI target of an array, and the
                    address to reach it at.
                  properties:
                    iqn:
                      description: IQN is the target's name.
                      type: string
                    portal:
                      description: Portal is host:port.
                      type: string
                  required:
                  - iqn
                  - portal
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.nodeName
    served: true
    storage: true
    subresources:
      status: {}
