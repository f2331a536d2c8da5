apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: minimal, labels: {orlop.dev/instance: minimal}}
spec: {provider: memory}
---
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: notes, labels: {orlop.dev/instance: minimal}}
spec:
  backend: minimal
  capacity: 1Gi
  writers: {namespaces: [default]}
