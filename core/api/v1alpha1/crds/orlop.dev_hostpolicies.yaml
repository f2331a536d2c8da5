---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: hostpolicies.orlop.dev
spec:
  group: orlop.dev
  names:
    categories:
    - orlop
    kind: HostPolicy
    listKind: HostPolicyList
    plural: hostpolicies
    singular: hostpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provider
      name: Provider
      type: string
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.hosts
      name: Hosts
      type: integer
    - jsonPath: .status.defined
      name: Defined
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
          HostPolicy defines nodes as hosts on the arrays that a CSI driver uses.
          Deleting it removes nothing from any array.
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
            description: HostPolicySpec says which nodes are defined, when and how.
            properties:
              checkInterval:
                description: |-
                  CheckInterval is how often each host is compared with its array. The
                  default is the interval that Orlop checks backends at, 5m.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: checkInterval must be a duration of at least 1s, such as
                    10m
                  rule: duration(self) >= duration('1s')
              config:
                description: Config holds settings that the provider defines. Unknown
                  keys are refused.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              connectivity:
                description: Connectivity is the transport. Unset lets the provider
                  choose.
                enum:
                - iscsi
                - fc
                - nvmeofc
                type: string
              departedNodes:
                description: |-
                  DepartedNodes says what happens to the hosts that Orlop created for a node
                  once the Node is deleted. The default is Undefine.
                enum:
                - Undefine
                - Keep
                type: string
              login:
                description: Login has Orlop's agent log in to the arrays' iSCSI targets.
                type: boolean
              mode:
                default: OnAttach
                description: Mode says when a node is defined.
                enum:
                - OnAttach
                - Eager
                type: string
              nodeSelector:
                description: |-
                  NodeSelector limits the policy to some nodes. Unset selects all. A node
                  that stops matching stays defined.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              prefix:
                description: Prefix goes before the names of new hosts. Existing hosts
                  keep theirs.
                maxLength: 63
                type: string
              provider:
                description: Provider is the name of the provider that speaks to the
                  arrays.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            required:
            - provider
            type: object
          status:
            description: HostPolicyStatus sums up the policy's ArrayHosts.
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
              defined:
                description: Defined is the number of them that are Ready.
                format: int32
                type: integer
              hosts:
                description: Hosts is the number of ArrayHosts.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              problems:
                description: |-
                  Problems lists the first nodes that are not defined as they should be,
                  including those that have no ArrayHost yet, and then what was skipped.
                items:
                  description: NodeProblem says why a node is not defined as it should
                    be.
                  properties:
                    message:
                      description: Message names the cause and the remedy.
                      type: string
                    node:
                      description: Node is the node's name.
                      type: string
                    reason:
                      description: Reason is a CamelCase word.
                      type: string
                  required:
                  - message
                  - node
                  - reason
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
