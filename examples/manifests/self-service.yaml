# The team ml lets the team web read one of its claims. Each applies its own object.
# The host needs --controllers '*,self-service'.
apiVersion: orlop.dev/v1alpha1
kind: VolumeOffer
metadata: {name: models, namespace: ml}
spec:
  claimName: models
  readers: {namespaces: [web]}
  gracePeriod: 1h
---
apiVersion: orlop.dev/v1alpha1
kind: VolumeRequest
metadata: {name: models, namespace: web}
spec:
  offer: {namespace: ml, name: models}
