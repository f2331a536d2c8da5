# Define a node on an IBM array when one of the array's volumes is attached to it.
apiVersion: orlop.dev/v1alpha1
kind: HostPolicy
metadata: {name: ibm}
spec:
  provider: ibm-block
  mode: OnAttach
  prefix: prod
  # For a self-signed certificate, add the fingerprint that the policy's status shows.
  config: {port: 7443}
