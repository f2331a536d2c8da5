# The AWS pod identity webhook. On plain Kubernetes, Orlop makes and renews its
# certificate.
apiVersion: aws.orlop.dev/v1alpha1
kind: PodIdentityWebhook
metadata: {name: pod-identity-webhook, namespace: orlop-system}
spec:
  region: eu-west-1
