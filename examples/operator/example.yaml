# The label gives each Backend to the operator's own Orlop instance.
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: filer, labels: {orlop.dev/instance: workspaces}}
spec:
  provider: nfs
  config: {server: filer.example.com, export: /exports/kubernetes, mountedAt: /mnt/filer}
---
apiVersion: v1
kind: Secret
metadata: {name: lake, namespace: workspaces-system}
stringData:
  azurestorageaccountname: acct1
  azurestorageaccountkey: REPLACE-WITH-THE-ACCOUNT-KEY
---
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: lake, labels: {orlop.dev/instance: workspaces}}
spec:
  provider: azure-blob
  secretRef: {namespace: workspaces-system, name: lake}
  config: {endpoint: "http://127.0.0.1:10000/acct1"}   # Azurite; leave it out for Azure
---
apiVersion: example.orlop.dev/v1alpha1
kind: Workspace
metadata: {name: genomics}
spec:
  volumes:
    - {name: home, backend: filer, capacity: 100Gi}
    - {name: data, backend: lake, capacity: 10Ti}
