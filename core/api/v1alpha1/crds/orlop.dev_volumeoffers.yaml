---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: volumeoffers.orlop.dev
spec:
  group: orlop.dev
  names:
    kind: VolumeOffer
    listKind: VolumeOfferList
    plural: volumeoffers
    singular: volumeoffer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.claimName
      name: Claim
      type: string
    - jsonPath: .status.userCount
      name: Users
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
        description: VolumeOffer lets other namespaces ask for a claim of this one.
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
            description: VolumeOfferSpec names a claim, and who may have it.
            properties:
              claimName:
                description: ClaimName names a claim in the offer's namespace, whose
                  volume was provisioned for it.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              gracePeriod:
                description: |-
                  GracePeriod is how long other namespaces keep their access once the claim is deleted, and so how
                  long its deletion waits. The default is 10m.
                maxLength: 32
                pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                type: string
              readers:
                description: Readers may ask for a read-only claim.
                nullable: true
                properties:
                  namespaces:
                    description: |-
                      Namespaces lists tenants by name. One that does not exist yet is served
                      when it appears.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    type: array
                  selector:
                    description: Selector matches tenants by label. {} matches all.
                    properties:
                      matchExpressions:
                        description: MatchExpressions must all hold.
                        items:
                          description: Requirement is one expression of a Selector.
                          properties:
                            key:
                              description: Key is the label's name.
                              minLength: 1
                              type: string
                            operator:
                              description: Operator relates the label to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values lists the values for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 64
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: MatchLabels must all be among the tenant's labels.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  temporary:
                    description: Temporary lists tenants by name, each until a time.
                    items:
                      description: TemporaryGrant names a tenant until a time.
                      properties:
                        namespace:
                          description: Namespace is the tenant's name.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        until:
                          description: Until is when the grant ends, such as 2027-01-15T00:00:00Z.
                          format: date-time
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                          type: string
                      required:
                      - namespace
                      - until
                      type: object
                    maxItems: 1024
                    type: array
                type: object
              writers:
                description: Writers may ask for a read-write claim. If the offered
                  claim is read-only, so is theirs.
                nullable: true
                properties:
                  namespaces:
                    description: |-
                      Namespaces lists tenants by name. One that does not exist yet is served
                      when it appears.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    type: array
                  selector:
                    description: Selector matches tenants by label. {} matches all.
                    properties:
                      matchExpressions:
                        description: MatchExpressions must all hold.
                        items:
                          description: Requirement is one expression of a Selector.
                          properties:
                            key:
                              description: Key is the label's name.
                              minLength: 1
                              type: string
                            operator:
                              description: Operator relates the label to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values lists the values for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 64
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: MatchLabels must all be among the tenant's labels.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  temporary:
                    description: Temporary lists tenants by name, each until a time.
                    items:
                      description: TemporaryGrant names a tenant until a time.
                      properties:
                        namespace:
                          description: Namespace is the tenant's name.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        until:
                          description: Until is when the grant ends, such as 2027-01-15T00:00:00Z.
                          format: date-time
                          pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                          type: string
                      required:
                      - namespace
                      - until
                      type: object
                    maxItems: 1024
                    type: array
                type: object
            required:
            - claimName
            type: object
          status:
            description: VolumeOfferStatus says who has the claim's data.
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              share:
                description: Share names the Share that Orlop has made of the offer.
                type: string
              userCount:
                description: UserCount is the number of namespaces that have a claim
                  on the data.
                format: int32
                type: integer
              users:
                description: Users lists the first 100 of them, those with a closed
                  claim first.
                items:
                  description: OfferUser is a namespace that has a claim on an offer's
                    data.
                  properties:
                    access:
                      description: Access is read or write.
                      type: string
                    closed:
                      description: Closed says that new pods are refused the claim.
                        Running pods still have it mounted.
                      type: boolean
                    namespace:
                      description: Namespace is the namespace's name.
                      type: string
                  required:
                  - access
                  - namespace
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
