# A store, a nightly backup that keeps two weeks, and one backup now.
# The host needs --controllers '*,backup,restore,snapshot,volume-backup,schedule'.
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: vault}
spec:
  provider: bucket
  config: {url: "file:///var/backups"}
---
apiVersion: orlop.dev/v1alpha1
kind: Schedule
metadata: {name: nightly}
spec:
  schedule: "0 4 * * *"
  timeZone: Europe/Oslo
  template: {backend: vault, includeNamespaces: [health]}
  retention: {maxAge: 14d}
---
apiVersion: orlop.dev/v1alpha1
kind: Backup
metadata: {name: health-1}
spec: {backend: vault, includeNamespaces: [health]}
