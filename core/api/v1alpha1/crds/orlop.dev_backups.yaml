---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: backups.orlop.dev
spec:
  group: orlop.dev
  names:
    categories:
    - orlop
    kind: Backup
    listKind: BackupList
    plural: backups
    singular: backup
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.backend
      name: Backend
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress.itemsBackedUp
      name: Items
      type: integer
    - jsonPath: .status.errors
      name: Errors
      type: integer
    - jsonPath: .status.warnings
      name: Warnings
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.startTimestamp
      name: Started
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Backup saves objects and their volumes' data, once.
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
            description: BackupSpec says what to save, and where.
            properties:
              backend:
                description: Backend names the store.
                maxLength: 253
                minLength: 1
                type: string
              enableVolumeBackup:
                description: EnableVolumeBackup saves the data of claims. The default
                  is true.
                type: boolean
              excludeNamespaces:
                description: ExcludeNamespaces lists namespaces to leave out.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                type: array
              excludeResources:
                description: ExcludeResources lists what to leave out, even if a workload
                  uses it.
                items:
                  description: ResourceFilter matches objects by kind and name.
                  properties:
                    isRegex:
                      description: IsRegex makes Name an unanchored regular expression.
                      type: boolean
                    kind:
                      description: |-
                        Kind is a kind or its plural, in any case, with or without its group:
                        Deployment, deployments.apps.
                      minLength: 1
                      type: string
                    name:
                      description: Name is an object's name. Empty matches the whole
                        kind.
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              hook:
                description: Hook lists commands to run in pods.
                properties:
                  resources:
                    description: Resources lists pods and their hooks.
                    items:
                      description: BackupHook selects pods, and lists the commands
                        to run in them.
                      properties:
                        continueHookIfContainerNotFound:
                          description: ContinueHookIfContainerNotFound skips a pod
                            that lacks a hook's container.
                          type: boolean
                        excludeNamespaces:
                          description: ExcludeNamespaces lists namespaces to leave
                            out.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          type: array
                        excludeResources:
                          description: ExcludeResources lists what to leave out, even
                            if a workload uses it.
                          items:
                            description: ResourceFilter matches objects by kind and
                              name.
                            properties:
                              isRegex:
                                description: IsRegex makes Name an unanchored regular
                                  expression.
                                type: boolean
                              kind:
                                description: |-
                                  Kind is a kind or its plural, in any case, with or without its group:
                                  Deployment, deployments.apps.
                                minLength: 1
                                type: string
                              name:
                                description: Name is an object's name. Empty matches
                                  the whole kind.
                                type: string
                            required:
                            - kind
                            type: object
                          type: array
                        includeNamespaces:
                          description: IncludeNamespaces lists namespaces by name.
                            "*" means all.
                          items:
                            maxLength: 63
                            pattern: ^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                            type: string
                          type: array
                        includeResources:
                          description: IncludeResources lists kinds, or objects of
                            a kind.
                          items:
                            description: ResourceFilter matches objects by kind and
                              name.
                            properties:
                              isRegex:
                                description: IsRegex makes Name an unanchored regular
                                  expression.
                                type: boolean
                              kind:
                                description: |-
                                  Kind is a kind or its plural, in any case, with or without its group:
                                  Deployment, deployments.apps.
                                minLength: 1
                                type: string
                              name:
                                description: Name is an object's name. Empty matches
                                  the whole kind.
                                type: string
                            required:
                            - kind
                            type: object
                          type: array
                        labelSelector:
                          description: LabelSelector matches pods by label.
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
                                    description: Operator relates the label to the
                                      values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Values lists the values for In and
                                      NotIn.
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
                              description: MatchLabels must all be among the tenant's
                                labels.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        name:
                          description: Name appears in messages.
                          minLength: 1
                          type: string
                        post:
                          description: Post runs afterwards, whatever went wrong before.
                          items:
                            description: BackupHookStep is one command.
                            properties:
                              exec:
                                description: Exec is the command.
                                properties:
                                  command:
                                    description: Command is a program and its arguments.
                                      No shell reads it.
                                    items:
                                      type: string
                                    minItems: 1
                                    type: array
                                  container:
                                    description: Container is the pod's first by default.
                                    type: string
                                  onError:
                                    description: OnError is Fail by default.
                                    enum:
                                    - Fail
                                    - Continue
                                    type: string
                                  timeout:
                                    description: Timeout is 30s by default.
                                    maxLength: 32
                                    pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                                    type: string
                                required:
                                - command
                                type: object
                            required:
                            - exec
                            type: object
                          type: array
                        pre:
                          description: Pre runs before volumes are saved.
                          items:
                            description: BackupHookStep is one command.
                            properties:
                              exec:
                                description: Exec is the command.
                                properties:
                                  command:
                                    description: Command is a program and its arguments.
                                      No shell reads it.
                                    items:
                                      type: string
                                    minItems: 1
                                    type: array
                                  container:
                                    description: Container is the pod's first by default.
                                    type: string
                                  onError:
                                    description: OnError is Fail by default.
                                    enum:
                                    - Fail
                                    - Continue
                                    type: string
                                  timeout:
                                    description: Timeout is 30s by default.
                                    maxLength: 32
                                    pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                                    type: string
                                required:
                                - command
                                type: object
                            required:
                            - exec
                            type: object
                          type: array
                      required:
                      - name
                      type: object
                    type: array
                type: object
              includeClusterResource:
                description: |-
                  IncludeClusterResource takes all cluster-scoped objects, or none. Unset, it
                  takes all if no namespace is filtered, and otherwise those named or used.
                type: boolean
              includeNamespaces:
                description: IncludeNamespaces lists namespaces by name. "*" means
                  all.
                items:
                  maxLength: 63
                  pattern: ^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                  type: string
                type: array
              includeResources:
                description: IncludeResources lists kinds, or objects of a kind.
                items:
                  description: ResourceFilter matches objects by kind and name.
                  properties:
                    isRegex:
                      description: IsRegex makes Name an unanchored regular expression.
                      type: boolean
                    kind:
                      description: |-
                        Kind is a kind or its plural, in any case, with or without its group:
                        Deployment, deployments.apps.
                      minLength: 1
                      type: string
                    name:
                      description: Name is an object's name. Empty matches the whole
                        kind.
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              label:
                description: Label matches objects by label.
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
              moveSnapshotData:
                description: |-
                  MoveSnapshotData copies the files of each CSI snapshot into the store, which
                  needs a repository, and then deletes the snapshot.
                type: boolean
              namespaceSelector:
                description: NamespaceSelector narrows the namespaces to those with
                  these labels.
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
              orLabelSelectors:
                description: 'OrLabelSelectors are alternatives to Label: an object
                  must match Label or any of these.'
                items:
                  description: Selector is a Kubernetes label selector, with the checks
                    that a schema can make.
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
                maxItems: 16
                type: array
              snapshotReadyTimeout:
                description: |-
                  SnapshotReadyTimeout limits the wait for a snapshot that is cut to become
                  ready to use. The default is 12h.
                maxLength: 32
                pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                type: string
              timeout:
                description: |-
                  Timeout limits each wait without progress, such as the wait for a snapshot to be cut or for a
                  store that has stopped answering. The default is 10m.
                maxLength: 32
                pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                type: string
            required:
            - backend
            type: object
            x-kubernetes-validations:
            - message: a Backup's spec cannot change; create another Backup
              rule: self == oldSelf
          status:
            description: BackupStatus says how far a backup has come, and what it
              left out.
            properties:
              cluster:
                description: Cluster is the UID of kube-system in the cluster that
                  made the backup.
                type: string
              completionTimestamp:
                description: CompletionTimestamp is when it ended.
                format: date-time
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
              errors:
                description: Errors counts what went wrong.
                format: int32
                type: integer
              failureReason:
                description: FailureReason says why the phase is Failed.
                type: string
              lastHook:
                description: LastHook is the last hook of this stage that ended. After
                  a restart, the next hook is the first to run.
                type: string
              namespaces:
                description: |-
                  Namespaces is decided once, at the start, so that a pod whose pre hook ran also gets its post
                  hook if labels change meanwhile.
                properties:
                  excluded:
                    description: Excluded lists those that were labelled for exclusion
                      or being deleted.
                    items:
                      type: string
                    type: array
                  selected:
                    description: Selected lists those that namespaceSelector matched.
                    items:
                      type: string
                    type: array
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase ends as Completed, PartiallyFailed or Failed.
                type: string
              problems:
                description: Problems lists the first 50 errors and warnings, errors
                  first. The store has them all.
                items:
                  description: Problem is something that failed or was skipped.
                  properties:
                    message:
                      description: Message gives the cause.
                      type: string
                    object:
                      description: Object names the object, kind or API group.
                      type: string
                    operation:
                      description: Operation is what Orlop was doing.
                      type: string
                    severity:
                      description: Severity is Error or Warning.
                      type: string
                  required:
                  - message
                  - object
                  - operation
                  - severity
                  type: object
                type: array
              progress:
                description: Progress counts what has been saved.
                properties:
                  bytesAdded:
                    description: BytesAdded is how much a backup has made a repository
                      grow.
                    format: int64
                    type: integer
                  bytesDone:
                    description: BytesDone is how much of it has been copied.
                    format: int64
                    type: integer
                  itemsBackedUp:
                    description: ItemsBackedUp counts the objects in the archive.
                    format: int64
                    type: integer
                  totalBytes:
                    description: TotalBytes is the size of the data.
                    format: int64
                    type: integer
                  totalItems:
                    description: TotalItems is an estimate until the backup ends.
                    format: int64
                    type: integer
                  totalVolumes:
                    description: TotalVolumes counts claims.
                    format: int64
                    type: integer
                  volumesBackedUp:
                    description: VolumesBackedUp counts the claims whose data is saved.
                    format: int64
                    type: integer
                type: object
              recipient:
                description: Recipient is the public half of the key that the backup
                  is encrypted with, if it is.
                type: string
              retryingSince:
                description: RetryingSince is when the current step began to fail.
                format: date-time
                type: string
              stage:
                description: Stage is the current step.
                type: string
              startTimestamp:
                description: StartTimestamp is when the work began.
                format: date-time
                type: string
              uploads:
                description: |-
                  Uploads counts the attempts to store the objects. Each writes a file of its own, since an
                  interrupted upload may still complete later.
                format: int32
                type: integer
              validationErrors:
                description: ValidationErrors lists what is wrong with the spec.
                items:
                  type: string
                type: array
              warnings:
                description: Warnings counts what was left out or changed on purpose.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Backup's name has at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
