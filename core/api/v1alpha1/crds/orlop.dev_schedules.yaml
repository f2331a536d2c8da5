---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: schedules.orlop.dev
spec:
  group: orlop.dev
  names:
    categories:
    - orlop
    kind: Schedule
    listKind: ScheduleList
    plural: schedules
    singular: schedule
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.lastGoodBackup
      name: Last good
      type: string
    - jsonPath: .status.nextScheduleTime
      name: Next
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Schedule makes Backups at set times, and deletes old ones.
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
            description: ScheduleSpec says when to back up, and what to keep.
            properties:
              paused:
                description: Paused stops both new backups and retention.
                type: boolean
              retention:
                description: Retention says which backups to delete. Without it, all
                  are kept.
                properties:
                  keepDaily:
                    description: KeepDaily keeps the newest backup of each of that
                      many days that have one.
                    format: int32
                    minimum: 1
                    type: integer
                  keepMonthly:
                    description: KeepMonthly keeps the newest backup of each of that
                      many months that have one.
                    format: int32
                    minimum: 1
                    type: integer
                  keepWeekly:
                    description: KeepWeekly keeps the newest backup of each of that
                      many weeks that have one.
                    format: int32
                    minimum: 1
                    type: integer
                  maxAge:
                    description: MaxAge deletes backups that are older.
                    maxLength: 32
                    pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                    type: string
                  maxCount:
                    description: MaxCount keeps that many Completed backups, and as
                      many of each other phase.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              schedule:
                description: |-
                  Schedule is five cron fields, or a word such as @daily. It may start with
                  CRON_TZ=<zone>.
                minLength: 1
                type: string
              skipImmediately:
                description: SkipImmediately drops the run that was missed during
                  a pause.
                type: boolean
              template:
                description: Template is each Backup's spec.
                properties:
                  backend:
                    description: Backend names the store.
                    maxLength: 253
                    minLength: 1
                    type: string
                  enableVolumeBackup:
                    description: EnableVolumeBackup saves the data of claims. The
                      default is true.
                    type: boolean
                  excludeNamespaces:
                    description: ExcludeNamespaces lists namespaces to leave out.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    type: array
                  excludeResources:
                    description: ExcludeResources lists what to leave out, even if
                      a workload uses it.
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
                          description: Name is an object's name. Empty matches the
                            whole kind.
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
                              description: ContinueHookIfContainerNotFound skips a
                                pod that lacks a hook's container.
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
                              description: ExcludeResources lists what to leave out,
                                even if a workload uses it.
                              items:
                                description: ResourceFilter matches objects by kind
                                  and name.
                                properties:
                                  isRegex:
                                    description: IsRegex makes Name an unanchored
                                      regular expression.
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
                              description: IncludeResources lists kinds, or objects
                                of a kind.
                              items:
                                description: ResourceFilter matches objects by kind
                                  and name.
                                properties:
                                  isRegex:
                                    description: IsRegex makes Name an unanchored
                                      regular expression.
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
                                    description: Requirement is one expression of
                                      a Selector.
                                    properties:
                                      key:
                                        description: Key is the label's name.
                                        minLength: 1
                                        type: string
                                      operator:
                                        description: Operator relates the label to
                                          the values.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: Values lists the values for In
                                          and NotIn.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                    x-kubernetes-validations:
                                    - message: In and NotIn need values; Exists and
                                        DoesNotExist take none
                                      rule: (self.operator in ['In', 'NotIn']) ==
                                        (has(self.values) && size(self.values) > 0)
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
                              description: Post runs afterwards, whatever went wrong
                                before.
                              items:
                                description: BackupHookStep is one command.
                                properties:
                                  exec:
                                    description: Exec is the command.
                                    properties:
                                      command:
                                        description: Command is a program and its
                                          arguments. No shell reads it.
                                        items:
                                          type: string
                                        minItems: 1
                                        type: array
                                      container:
                                        description: Container is the pod's first
                                          by default.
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
                                        description: Command is a program and its
                                          arguments. No shell reads it.
                                        items:
                                          type: string
                                        minItems: 1
                                        type: array
                                      container:
                                        description: Container is the pod's first
                                          by default.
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
                          description: Name is an object's name. Empty matches the
                            whole kind.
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
                    description: NamespaceSelector narrows the namespaces to those
                      with these labels.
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
                      description: Selector is a Kubernetes label selector, with the
                        checks that a schema can make.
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
                          description: MatchLabels must all be among the tenant's
                            labels.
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
              timeZone:
                description: TimeZone is a name such as Europe/Oslo. The default is
                  UTC.
                type: string
            required:
            - schedule
            - template
            type: object
          status:
            description: ScheduleStatus says what ran and what will.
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
              lastBackup:
                description: LastBackup names the newest Backup.
                type: string
              lastGoodBackup:
                description: LastGoodBackup names the newest Completed Backup.
                type: string
              lastScheduleTime:
                description: LastScheduleTime is when a backup was last due.
                format: date-time
                type: string
              nextScheduleTime:
                description: NextScheduleTime is when the next is due.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Schedule's name has at most 48 characters, to leave room for
            the time in its Backups' names
          rule: size(self.metadata.name) <= 48
    served: true
    storage: true
    subresources:
      status: {}
