# An rbd driver, and the Ceph cluster that it uses. A StorageClass gives the
# Driver's name as its provisioner, and the profile's as its clusterID.
apiVersion: csi.ceph.io/v1
kind: Driver
metadata: {name: rbd.csi.ceph.com, namespace: orlop-system}
spec:
  clusterName: demo
---
apiVersion: csi.ceph.io/v1
kind: CephConnection
metadata: {name: lab, namespace: orlop-system}
spec:
  monitors: ["198.51.100.10:3300", "198.51.100.11:3300", "198.51.100.12:3300"]
---
apiVersion: csi.ceph.io/v1
kind: ClientProfile
metadata: {name: lab, namespace: orlop-system}
spec:
  cephConnectionRef: {name: lab}
  rbd: {}
