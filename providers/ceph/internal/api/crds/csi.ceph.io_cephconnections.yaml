apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: cephconnections.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: CephConnection
    listKind: CephConnectionList
    plural: cephconnections
    singular: cephconnection
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: CephConnection says how to reach a Ceph cluster.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: CephConnectionSpec describes the cluster.
            properties:
              monitors:
                description: Monitors are the monitors' addresses.
                items:
                  type: string
                minItems: 1
                type: array
              rbdMirrorDaemonCount:
                description: RBDMirrorDaemonCount is the number of rbd-mirror daemons.
                minimum: 1
                type: integer
              readAffinity:
                description: ReadAffinity sends reads to the nearest OSD.
                properties:
                  crushLocationLabels:
                    description: CrushLocationLabels are the node labels that give
                      its CRUSH location.
                    items:
                      type: string
                    minItems: 1
                    type: array
                required:
                - crushLocationLabels
                type: object
            required:
            - monitors
            type: object
          status:
            description: NoStatus is empty. The objects that use this one report on
              it.
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
