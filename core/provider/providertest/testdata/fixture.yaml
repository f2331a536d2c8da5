# Volumes and archives.
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: vault}
spec:
  provider: sample
  secretRef: {namespace: orlop-system, name: login}
  config: {account: backups}
---
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: research}
spec:
  provider: sample
  secretRef: {namespace: orlop-system, name: login}
---
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: census}
spec: {backend: research, capacity: 1Gi, parameters: {existing: false}}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: Y29ycmVjdC1ob3JzZQ==}
---
apiVersion: v1
kind: Secret
metadata: {name: wrong-credentials}
stringData: {password: battery-staple}
---
# Hosts.
apiVersion: orlop.dev/v1alpha1
kind: HostPolicy
metadata: {name: sample}
spec: {provider: sample, prefix: prod}
---
apiVersion: v1
kind: Node
metadata: {name: worker-1}
---
apiVersion: orlop.dev/v1alpha1
kind: NodeInitiators
metadata: {name: worker-1}
spec: {iqns: ["iqn.2026-01.test:worker-1"]}
---
apiVersion: v1
kind: Secret
metadata: {name: array}
stringData: {address: array-1, password: correct-horse}
---
# Rendering.
apiVersion: sample.test/v1
kind: Lamp
metadata: {name: desk, namespace: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: colours}
data: {day: white}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: first}
spec:
  mountOptions: ["rw,noatime"]
  csi: {driver: folders.example.com, volumeHandle: first, volumeAttributes: {folder: first}}
