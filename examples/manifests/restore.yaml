# A copy of the namespace that backup.yaml saved.
apiVersion: orlop.dev/v1alpha1
kind: Restore
metadata: {name: health-copy}
spec:
  backupName: health-1
  namespaceMapping: {health: health-copy}
