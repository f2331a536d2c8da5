---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: shares.orlop.dev
spec:
  group: orlop.dev
  names:
    categories:
    - orlop
    kind: Share
    listKind: ShareList
    plural: shares
    singular: share
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.backend
      name: Backend
      type: string
    - jsonPath: .status.grants
      name: Grants
      type: integer
    - jsonPath: .status.bound
      name: Bound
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
        description: 'Share is a volume and who gets it: a PV and a PVC for each tenant.'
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
            description: ShareSpec describes a volume and its audience.
            properties:
              adopt:
                description: |-
                  Adopt takes over what a predecessor made under the same names: PVs and PVCs even if they lead to
                  other data, and tenants' volumes that have no mark. Without it, Orlop adopts only a PV and PVC
                  that already match the Share.
                type: boolean
              backend:
                description: Backend names the Backend that holds the volume. It and
                  capacity are required without fromClaim.
                maxLength: 253
                minLength: 1
                type: string
              capacity:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  Capacity is the size that PVs and PVCs state. Where volumes have a size, raising it
                  grows them, and lowering it is refused.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: capacity must be above zero and at most 8Ei
                  rule: 'type(self) == int ? self > 0 : size(self) <= 64 && !self.matches(''[eE][-+]?[0-9]{3}'')
                    && quantity(self).isGreaterThan(quantity(''0'')) && !quantity(self).isGreaterThan(quantity(''8Ei''))'
              claimLabels:
                additionalProperties:
                  type: string
                description: ClaimLabels are put on each PVC. Values may hold {tenant}.
                maxProperties: 64
                type: object
              claimName:
                description: ClaimName is the PVC's name, by default the Share's.
                  It may hold {tenant}.
                maxLength: 253
                pattern: ^([a-z0-9]|\{tenant\})(([-a-z0-9.]|\{tenant\})*([a-z0-9]|\{tenant\}))?$
                type: string
              deletionDelay:
                description: |-
                  DeletionDelay is how long the data outlasts a Share whose deletionPolicy is
                  Delete. Any Share that leads to the volume meanwhile cancels the deletion.
                maxLength: 32
                pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                type: string
              deletionPolicy:
                description: |-
                  DeletionPolicy says what happens to the data when a user deletes the Share.
                  The default is Retain.
                enum:
                - Retain
                - Delete
                type: string
              demotion:
                description: |-
                  Demotion says what happens to pods whose access is reduced: from write to read,
                  to a narrower folder, or to other data. The default is Wait.
                enum:
                - Wait
                - DeletePods
                type: string
              fromClaim:
                description: FromClaim shares a claim that exists, in place of a volume
                  of a Backend.
                properties:
                  gracePeriod:
                    description: |-
                      GracePeriod is how long other namespaces keep their access once the claim is deleted, and so how
                      long its deletion waits. The default is 10m.
                    maxLength: 32
                    pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                    type: string
                  name:
                    description: Name is the claim's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  namespace:
                    description: Namespace is the claim's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              onRequest:
                description: |-
                  OnRequest gives a reader or writer a claim only if it makes a VolumeRequest. The claim is named
                  after the request. It needs the controller self-service.
                type: boolean
              parameters:
                description: Parameters holds settings that the provider defines.
                  Unknown keys are refused.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              perTenant:
                description: PerTenant gives each tenant a volume of its own, in place
                  of one for all.
                type: boolean
              readers:
                description: Readers get a read-only claim.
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
              revocation:
                description: Revocation says what happens to pods that use a withdrawn
                  claim. The default is Wait.
                enum:
                - Wait
                - DeletePods
                type: string
              tenantKind:
                description: |-
                  TenantKind makes the objects of a cluster-scoped kind the tenants, in place
                  of namespaces. Each owns its PV, and its PVC in the namespace of its name.
                properties:
                  apiVersion:
                    description: APIVersion is the kind's group and version.
                    pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+$
                    type: string
                  kind:
                    description: Kind is the kind's name.
                    minLength: 1
                    type: string
                required:
                - apiVersion
                - kind
                type: object
              volumeKey:
                description: |-
                  VolumeKey is the name that providers get for the Share, and that default PV
                  names are made from. The default is the Share's name. To rename a Share, set
                  this and claimName to the old name.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              volumeLabels:
                additionalProperties:
                  type: string
                description: VolumeLabels are put on each PV. Values may hold {tenant}.
                maxProperties: 64
                type: object
              volumeName:
                description: |-
                  VolumeName is the PV's name, and must hold {tenant}. The default ends in a
                  hash, so that it never collides.
                maxLength: 253
                pattern: ^([a-z0-9][-a-z0-9.]*)?\{tenant\}([-a-z0-9.]*[a-z0-9])?$
                type: string
              writers:
                description: Writers get a read-write claim. A writer need not be
                  a reader too.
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
            type: object
            x-kubernetes-validations:
            - fieldPath: .backend
              message: set backend and capacity, or fromClaim
              reason: FieldValueRequired
              rule: has(self.fromClaim) || has(self.backend)
            - fieldPath: .capacity
              message: set backend and capacity, or fromClaim
              reason: FieldValueRequired
              rule: has(self.fromClaim) || has(self.capacity)
            - fieldPath: .fromClaim
              message: the claim is the volume, so leave out backend, capacity and
                perTenant
              reason: FieldValueForbidden
              rule: '!has(self.fromClaim) || !(has(self.backend) || has(self.capacity)
                || has(self.perTenant) && self.perTenant)'
            - fieldPath: .deletionPolicy
              message: the data of fromClaim is its owner's, and Orlop never deletes
                it
              reason: FieldValueForbidden
              rule: '!has(self.fromClaim) || !has(self.deletionPolicy) || self.deletionPolicy
                != ''Delete'''
            - fieldPath: .fromClaim
              message: a Share keeps to the claim that it was made for; make another
                Share
              reason: FieldValueForbidden
              rule: has(self.fromClaim) == has(oldSelf.fromClaim) && (!has(self.fromClaim)
                || self.fromClaim.__namespace__ == oldSelf.fromClaim.__namespace__
                && self.fromClaim.name == oldSelf.fromClaim.name)
          status:
            description: ShareStatus counts a Share's grants, and explains those that
              are not settled.
            properties:
              accepted:
                description: Accepted records how wide the Share's audience is. An
                  edit that opens it much wider is held for approval.
                properties:
                  perTenant:
                    description: PerTenant says that tenants have been given volumes
                      of their own.
                    type: boolean
                  readers:
                    description: |-
                      Readers is All if the readers' selector matches every tenant, AllBut if it only excludes some,
                      and otherwise empty.
                    type: string
                  tenantKind:
                    description: TenantKind is the kind that the selectors choose
                      from, unless that is Namespace.
                    type: string
                  writers:
                    description: Writers is the same for the writers' selector.
                    type: string
                type: object
              backendID:
                description: |-
                  BackendID is the id of the backend that the Share first used. A PV that is on another says so in
                  an annotation.
                type: string
              bound:
                description: Bound is the number of those whose claim is bound.
                format: int32
                type: integer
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
              firstClaim:
                description: FirstClaim identifies the claim that a Share with fromClaim
                  shares.
                properties:
                  uid:
                    description: UID is the claim's UID. A later claim of the same
                      name is not shared.
                    type: string
                  volumeName:
                    description: VolumeName is the name of its PV.
                    type: string
                required:
                - uid
                - volumeName
                type: object
              grants:
                description: Grants is the number of tenants that are to have a claim.
                format: int32
                type: integer
              history:
                description: |-
                  History records the deleted Shares that used the same volumes. It decides which volumes this
                  Share may delete.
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
                    description: Retained lists the volumes that a deleted Share also
                      used, and kept. This Share does not delete them.
                    items:
                      description: RetainedVolume is a volume that was kept when a
                        Share that used it was deleted.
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              unsettled:
                description: Unsettled lists the first 20 tenants whose claim is not
                  as it should be.
                items:
                  description: UnsettledGrant explains one tenant's claim.
                  properties:
                    message:
                      description: Message gives the cause and the remedy.
                      type: string
                    pods:
                      description: Pods lists the first 10 pods that still hold the
                        claim.
                      items:
                        type: string
                      type: array
                    reason:
                      description: Reason is as in a condition.
                      type: string
                    tenant:
                      description: Tenant is the tenant's name.
                      type: string
                  required:
                  - message
                  - reason
                  - tenant
                  type: object
                type: array
              volumes:
                description: Volumes remembers up to 2,000 block volumes, since a
                  volume outlasts the PV that recorded these facts.
                items:
                  description: KnownVolume is a block volume that a PV of the Share
                    has used.
                  properties:
                    backendID:
                      description: BackendID is the id of the backend that has it.
                      type: string
                    block:
                      description: Block says that it is a raw device, and must not
                        be formatted.
                      type: boolean
                    fsType:
                      description: FSType is its file system.
                      type: string
                    id:
                      description: ID is the backend's own id for it, by which it
                        is found if it is renamed there.
                      type: string
                    name:
                      description: Name is the name that the provider gives the volume.
                      type: string
                  required:
                  - backendID
                  - name
                  type: object
                type: array
              warnings:
                description: Warnings name the first 10 settings that have no effect,
                  or may keep pods from mounting.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
