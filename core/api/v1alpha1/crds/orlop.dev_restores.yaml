---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: restores.orlop.dev
spec:
  group: orlop.dev
  names:
    categories:
    - orlop
    kind: Restore
    listKind: RestoreList
    plural: restores
    singular: restore
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.backupName
      name: Backup
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress.itemsRestored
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
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Restore brings back what a backup holds, once.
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
            description: |-
              RestoreSpec says what to bring back, and under which names. Filters see the
              names in the backup; then namespaces are mapped; then names are prefixed.
            properties:
              backend:
                description: Backend names the store, for when several hold a backup
                  of that name.
                type: string
              backendMapping:
                additionalProperties:
                  type: string
                description: BackendMapping maps the Backends that held Shares' volumes
                  to this cluster's.
                type: object
              backupName:
                description: BackupName names the backup. It may be in a store only,
                  with no Backup object in this cluster.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              copyShares:
                description: |-
                  CopyShares is for drills. In a new cluster it gives the Shares' claims new
                  volumes, where the Shares themselves would come back on their old ones.
                type: boolean
              dataPolicy:
                description: DataPolicy says what happens to a Share's volume that
                  exists. The default is FillEmpty.
                enum:
                - FillEmpty
                - FillMissing
                - Overwrite
                type: string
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
              existingResourcePolicy:
                description: ExistingResourcePolicy says what happens to an object
                  that exists. The default is none.
                enum:
                - none
                - update
                type: string
              hook:
                description: Hook lists commands to run in pods.
                properties:
                  resources:
                    description: Resources lists pods and their hooks. Names are those
                      in the backup.
                    items:
                      description: RestoreHook selects restored pods, and lists the
                        steps to run in them.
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
                          description: Post lists the steps.
                          items:
                            description: RestoreHookStep is a command or some init
                              containers.
                            maxProperties: 1
                            minProperties: 1
                            properties:
                              exec:
                                description: Exec is a command, which runs once its
                                  container is running.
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
                                  waitTimeout:
                                    description: WaitTimeout limits the wait for the
                                      container. The default is the Restore's timeout.
                                    maxLength: 32
                                    pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                                    type: string
                                required:
                                - command
                                type: object
                              init:
                                description: Init adds init containers before the
                                  pod's own init containers.
                                properties:
                                  initContainers:
                                    description: InitContainers are as in a pod's
                                      spec.
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    minItems: 1
                                    type: array
                                  timeout:
                                    description: Timeout, if set, has the restore
                                      wait that long for them to succeed.
                                    maxLength: 32
                                    pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                                    type: string
                                required:
                                - initContainers
                                type: object
                            type: object
                          type: array
                      required:
                      - name
                      type: object
                    type: array
                type: object
              includeClusterResource:
                description: IncludeClusterResource restores all cluster-scoped objects,
                  or none. Unset, it behaves as in a Backup.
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
              labelSelector:
                description: LabelSelector matches objects by label.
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
              namespaceMapping:
                additionalProperties:
                  type: string
                description: NamespaceMapping maps namespaces in the backup to those
                  to restore into.
                type: object
              paths:
                description: |-
                  Paths limits the data that comes from the store to these files and folders, as a pod
                  sees them below its mount point.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                maxItems: 1000
                type: array
              preserveClusterIpAddr:
                description: PreserveClusterIPAddr keeps Services' addresses.
                type: boolean
              preserveNodePort:
                description: PreserveNodePort keeps the node ports that the old cluster
                  chose.
                type: boolean
              resourcePrefix:
                description: ResourcePrefix is put before names, and before references
                  to them.
                maxLength: 48
                pattern: ^[a-z0-9][-a-z0-9]*$
                type: string
              scheduleName:
                description: ScheduleName picks a Schedule's newest Completed backup.
                maxLength: 48
                minLength: 1
                type: string
              storageClassMapping:
                additionalProperties:
                  type: string
                description: |-
                  StorageClassMapping maps storage classes in the backup to this cluster's.
                  The key "" stands for claims without a class.
                type: object
              timeout:
                description: |-
                  Timeout limits each wait without progress: for a claim, a CRD, a webhook, an
                  object that is being deleted, a copy or a store. The default is 10m.
                maxLength: 32
                pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                type: string
            type: object
            x-kubernetes-validations:
            - message: a Restore's spec cannot change; create another Restore
              rule: self == oldSelf
            - message: give either backupName or scheduleName
              rule: has(self.backupName) != has(self.scheduleName)
          status:
            description: RestoreStatus says how far a restore has come, and what it
              left out.
            properties:
              backend:
                description: Backend is the store that holds it.
                type: string
              backupName:
                description: BackupName is the backup that is being restored.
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
              failedClaims:
                description: |-
                  FailedClaims lists, as NAMESPACE/NAME in the backup, the claims whose data did not come back.
                  Workloads that would mount them are not restored.
                items:
                  type: string
                type: array
              failureReason:
                description: FailureReason says why the phase is Failed.
                type: string
              lastHook:
                description: LastHook is the last hook of this stage that ended. After
                  a restart, the next hook is the first to run.
                type: string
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
                description: Progress counts what has been restored.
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
                  itemsRestored:
                    description: ItemsRestored counts those that are now in the cluster.
                    format: int64
                    type: integer
                  totalBytes:
                    description: TotalBytes is the size of the data.
                    format: int64
                    type: integer
                  totalItems:
                    description: TotalItems counts the objects to restore.
                    format: int64
                    type: integer
                type: object
              recoveredShares:
                description: RecoveredShares names the Shares that are restored themselves,
                  on their original volumes.
                items:
                  type: string
                type: array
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
              validationErrors:
                description: ValidationErrors lists what is wrong with the spec.
                items:
                  type: string
                type: array
              volumes:
                description: Volumes lists the volumes and folders that it has begun
                  to write into.
                items:
                  description: RestoredVolume is a volume or folder that a restore
                    writes into.
                  properties:
                    backend:
                      description: Backend names the Backend that holds the volume.
                      type: string
                    filled:
                      description: Filled says that the copy succeeded. If not, the
                        next restore resumes it.
                      type: boolean
                    path:
                      description: Path is the folder that the claim is limited to.
                      type: string
                    volume:
                      description: Volume is the volume's name there.
                      type: string
                  required:
                  - backend
                  - volume
                  type: object
                type: array
              warnings:
                description: Warnings counts what was left out or changed on purpose.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
