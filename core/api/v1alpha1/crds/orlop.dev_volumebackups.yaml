---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: volumebackups.orlop.dev
spec:
  group: orlop.dev
  names:
    categories:
    - orlop
    kind: VolumeBackup
    listKind: VolumeBackupList
    plural: volumebackups
    singular: volumebackup
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.backupName
      name: Backup
      type: string
    - jsonPath: .spec.namespace
      name: Namespace
      type: string
    - jsonPath: .spec.claimName
      name: Claim
      type: string
    - jsonPath: .spec.method
      name: Method
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress.bytesDone
      name: Bytes
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: VolumeBackup saves the data of one claim for a Backup, which
          makes and owns it.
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
            description: VolumeBackupSpec names a claim and the way to save it.
            properties:
              backend:
                description: Backend names the store.
                type: string
              backupName:
                description: BackupName names the Backup.
                type: string
              capacity:
                description: Capacity is that claim's minimum size, in bytes.
                format: int64
                type: integer
              claimName:
                description: ClaimName is the claim's name.
                type: string
              copiedBy:
                description: CopiedBy names the VolumeBackup whose copy holds this
                  claim's data too. Each volume or folder is stored once.
                type: string
              method:
                description: Method says which controller does the work.
                enum:
                - Snapshot
                - Copy
                - None
                type: string
              namespace:
                description: Namespace is the claim's namespace.
                type: string
              repository:
                description: Repository is the restic repository, in the store, into
                  which a Job moves the data.
                type: string
              snapshotClassName:
                description: SnapshotClassName is the VolumeSnapshotClass of a Snapshot.
                type: string
              snapshotReadyTimeout:
                description: SnapshotReadyTimeout is copied from the Backup.
                maxLength: 32
                pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                type: string
              source:
                description: Source is the volume of a Share's claim.
                properties:
                  backend:
                    description: Backend names the Backend that holds the volume.
                    type: string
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
              sourceID:
                description: SourceID is the identity of the account that holds Source,
                  as in a Backend's status.
                type: string
              storageClassName:
                description: StorageClassName is the class of the temporary claim
                  from which a Job reads a Snapshot.
                type: string
              timeout:
                description: Timeout is copied from the Backup.
                maxLength: 32
                pattern: ^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$
                type: string
            required:
            - backend
            - backupName
            - claimName
            - method
            - namespace
            type: object
            x-kubernetes-validations:
            - message: a VolumeBackup's spec cannot change
              rule: self == oldSelf
          status:
            description: VolumeBackupStatus says where the data went.
            properties:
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
              file:
                description: File is set once the copy is stored and has been read
                  back.
                properties:
                  expandedSize:
                    description: ExpandedSize is in bytes, without compression.
                    format: int64
                    type: integer
                  name:
                    description: Name is relative to the backup's folder.
                    type: string
                  sha256:
                    description: SHA256 is the checksum of the stored bytes, in hex.
                    type: string
                  size:
                    description: Size is in bytes, as stored.
                    format: int64
                    type: integer
                required:
                - expandedSize
                - name
                - sha256
                - size
                type: object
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
                description: Progress counts the bytes that go into the store.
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
                  totalBytes:
                    description: TotalBytes is the size of the data.
                    format: int64
                    type: integer
                type: object
              restic:
                description: Restic is set once the data is in the repository.
                properties:
                  bytes:
                    description: Bytes is their size.
                    format: int64
                    type: integer
                  files:
                    description: Files counts the files.
                    format: int64
                    type: integer
                  id:
                    description: ID is restic's id for the snapshot.
                    type: string
                  repository:
                    description: Repository is the repository's folder in the store.
                    type: string
                required:
                - bytes
                - files
                - id
                - repository
                type: object
              retryingSince:
                description: RetryingSince is when the current step began to fail.
                format: date-time
                type: string
              snapshot:
                description: Snapshot is set once the snapshot is cut.
                properties:
                  className:
                    description: ClassName is the VolumeSnapshotClass that it was
                      made with.
                    type: string
                  deletionSecret:
                    description: DeletionSecret is what the driver needs to delete
                      it.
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
                  driver:
                    description: Driver is the CSI driver's name.
                    type: string
                  node:
                    description: Node is the node that holds it, if its driver keeps
                      snapshots on nodes.
                    type: string
                  readyToUse:
                    description: ReadyToUse says that a volume can be made from it.
                    type: boolean
                  restoreSize:
                    description: RestoreSize is the minimum size, in bytes, of a volume
                      made from it.
                    format: int64
                    type: integer
                  snapshotHandle:
                    description: Handle is the driver's id for the snapshot.
                    type: string
                  volumeMode:
                    description: VolumeMode is Filesystem or Block.
                    type: string
                required:
                - driver
                - snapshotHandle
                type: object
              stage:
                description: Stage is the current step.
                type: string
              startTimestamp:
                description: StartTimestamp is when the work began.
                format: date-time
                type: string
              uploads:
                description: |-
                  Uploads counts the attempts to store the copy. Each writes a file of its own, since an
                  interrupted upload may still complete later. With a repository it is 1 once a Job has run.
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
    served: true
    storage: true
    subresources:
      status: {}
