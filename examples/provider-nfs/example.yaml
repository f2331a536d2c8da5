apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: filer}
spec:
  provider: nfs
  config: {server: filer.example.com, export: /exports/kubernetes, mountedAt: /mnt/filer}
---
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: home}
spec:
  backend: filer
  capacity: 100Gi
  perTenant: true
  writers: {selector: {matchLabels: {storage: nfs}}}
