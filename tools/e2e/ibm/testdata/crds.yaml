# Stand-ins for the CRDs that IBM's installer owns. As there, no status has room for conditions.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: hostdefiners.csi.ibm.com}
spec:
  group: csi.ibm.com
  scope: Namespaced
  names: {kind: HostDefiner, plural: hostdefiners}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              phase: {type: string}
              hostDefinerReady: {type: boolean}
              version: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: configs.csi.ibm.com}
spec:
  group: csi.ibm.com
  scope: Namespaced
  names: {kind: Config, plural: configs}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              nodeAgent: {type: object, properties: {phase: {type: string}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: hostdefinitions.csi.ibm.com}
spec:
  group: csi.ibm.com
  scope: Cluster
  names: {kind: HostDefinition, plural: hostdefinitions}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              phase: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodeinfos.csi.ibm.com}
spec:
  group: csi.ibm.com
  scope: Cluster
  names: {kind: NodeInfo, plural: nodeinfos}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              iqns: {type: array, items: {type: string}}
              wwpns: {type: array, items: {type: string}}
              definedOnStorages: {type: array, items: {type: string}}
