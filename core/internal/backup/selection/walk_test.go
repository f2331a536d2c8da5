package selection

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
)

// What is used comes first here, so that only the walk's own order can find it.
const cluster = `{apiVersion: v1, kind: Namespace, metadata: {name: a}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: b}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tills.example.test}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: unused}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}, spec: {storageClassName: fast}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: binding}
roleRef: {kind: ClusterRole, name: role}
subjects: [{kind: ServiceAccount, namespace: a, name: default}]
---
{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: a}}
---
{apiVersion: v1, kind: Secret, metadata: {name: private, namespace: a, labels: {velero.io/exclude-from-backup: "true"}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: init, namespace: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: going, namespace: a, deletionTimestamp: "2026-01-01T00:00:00Z"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: init-b, namespace: b, labels: {tier: back}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: a}, imagePullSecrets: [{name: pull}]}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk-db-10, namespace: a}, spec: {volumeName: pv}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk-db-old, namespace: a}}
---
{apiVersion: v1, kind: Service, metadata: {name: front, namespace: a}, spec: {selector: {app: db}}}
---
{apiVersion: v1, kind: Service, metadata: {name: external, namespace: a}}
---
{apiVersion: example.test/v1, kind: Till, metadata: {name: till, namespace: b}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: a, labels: {tier: data}}
spec:
  volumeClaimTemplates: [{metadata: {name: disk}}]
  template:
    metadata: {labels: {app: db}}
    spec:
      initContainers: [{envFrom: [{configMapRef: {name: init}}]}]
      volumes: [{projected: {sources: [{secret: {name: private}}]}}]`

func TestWalk(t *testing.T) {
	const db = "a db init pull default disk-db-10 front"
	const dbAndCluster = db + " binding role pv fast"
	source := kubetest.Objects(t, cluster)
	for spec, want := range map[string]string{
		"{}":                        dbAndCluster + " disk-db-old external unused b init-b till tills.example.test",
		"includeNamespaces: [a]":    dbAndCluster + " disk-db-old external",
		"excludeNamespaces: [a]":    "b init-b till tills.example.test",
		"includeNamespaces: [b, b]": "b init-b till tills.example.test",
		"{includeNamespaces: [b], includeClusterResource: false}": "b init-b till",
		"{includeNamespaces: [b], includeResources: [{kind: " +
			"storageclasses}]}": "fast unused",
		"includeResources: [{kind: statefulsets.apps, name: db}]": dbAndCluster,
		"includeResources: [{kind: StatefulSet.other.test}]":      "",
		"includeResources: [{kind: ConfigMap, name: init}]":       "a init",
		"includeResources: [{kind: ConfigMap, name: nit, " +
			"isRegex: true}]": "a init b init-b",
		"includeResources: [{kind: ConfigMap, name: in.t}]": "",
		"label: {matchExpressions: [{key: tier, operator: In, " +
			"values: [back]}]}": "b init-b",
		"orLabelSelectors: [{matchLabels: {tier: back}}, {matchLabels: " +
			"{tier: data}}]": dbAndCluster + " b init-b",
		"{label: {matchLabels: {tier: data}}, includeClusterResource: false, excludeResources: [{kind: " +
			"ServiceAccount}]}": "a db init disk-db-10 front",
	} {
		var parsed v1alpha1.BackupSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &parsed))
		filter, faults := ForBackup(parsed)
		require.Empty(t, faults)
		var taken []string
		require.NoError(t,
			Walk{Filter: filter, Source: source, Resources: source.Resources(), Take: func(o kube.Object) error {
				taken = append(taken, o.Name)
				return nil
			}}.Run(t.Context()))
		assert.ElementsMatch(t, strings.Fields(want), taken, spec)
	}
}

func TestAPodBringsTheClaimOfItsEphemeralVolume(t *testing.T) {
	source := kubetest.Objects(t, `{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: a},
  spec: {volumes: [{name: work, ephemeral: {volumeClaimTemplate: {}}}, {name: tmp, emptyDir: {}}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: web-work, namespace: a}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: web-tmp, namespace: a}}`)
	filter, _ := Compile(v1alpha1.Filters{IncludeResources: []v1alpha1.ResourceFilter{{Kind: "Pod"}}}, nil)
	var taken []string
	take := func(o kube.Object) error {
		taken = append(taken, o.Name)
		return nil
	}
	require.NoError(t, Walk{Filter: filter, Source: source, Resources: source.Resources(), Take: take}.Run(t.Context()))
	assert.Equal(t, []string{"web", "web-work"}, taken)
}

const releaseAndExclusions = `{apiVersion: v1, kind: Namespace, metadata: {name: a}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: off-limits, labels: {velero.io/exclude-from-backup: "true"}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: private, namespace: off-limits, labels: {app: agent}}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent
  namespace: a
  labels: {app: agent}
  annotations: {meta.helm.sh/release-name: agent, meta.helm.sh/release-namespace: a}
---
{apiVersion: v1, kind: Secret, metadata: {name: agent.v1, namespace: a, labels: {owner: helm, name: agent}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: agent.v2, namespace: a, labels: {owner: helm, name: agent, app: agent}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: other.v1, namespace: a, labels: {owner: helm, name: other}}}
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
  metadata: {name: reviewer, namespace: a, annotations: {kubernetes.io/service-account.name: agent}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: by-user, namespace: kube-system},
  subjects: [{kind: User, name: "system:serviceaccount:a:agent"}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: by-group},
  subjects: [{kind: Group, name: "system:serviceaccounts:a"}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: job-1-x, namespace: a, ownerReferences: [{uid: set, controller: true}]}}
---
{apiVersion: apps/v1, kind: ReplicaSet,
  metadata: {name: job-1, namespace: a, uid: set, ownerReferences: [{uid: job, controller: true}]}}
---
{apiVersion: apps/v1, kind: Deployment,
  metadata: {name: job, namespace: a, uid: job, labels: {orlop.dev/exclude-from-backup: "true"}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Bound},
  metadata: {name: used, namespace: a, deletionTimestamp: "2026-01-01T00:00:00Z",
    finalizers: [kubernetes.io/pvc-protection]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Bound},
  metadata: {name: unused, namespace: a, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.test/hold]}}`

func TestWhatASavingWalkTakesAndNames(t *testing.T) {
	const agent = "a agent agent.v1 agent.v2 reviewer by-group"
	source := kubetest.Objects(t, releaseAndExclusions)
	for spec, want := range map[string][2]string{
		"{}": {agent + " other.v1 used by-user", "job unused"},
		"{includeNamespaces: [a, off-limits], label: {matchLabels: {app: agent}}}": {agent, "by-user"},
		"{includeNamespaces: [a], label: {matchLabels: {app: agent}}, excludeResources: [{kind: Secret}]}": {
			"a agent by-group", "by-user",
		},
		"{includeNamespaces: [a], excludeResources: [{kind: Namespace, name: a}]}": {},
		"namespaceSelector: {matchLabels: {absent: label}}":                        {},
	} {
		var parsed v1alpha1.BackupSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &parsed))
		filter, faults := ForBackup(parsed)
		require.Empty(t, faults)
		chosen, err := filter.ChooseNamespaces(t.Context(), source)
		require.NoError(t, err)
		filter.Keep(chosen)
		var taken, named []string
		require.NoError(t, Walk{
			Filter: filter, Source: source, Resources: source.Resources(), Saving: true,
			LeftOut: func(o kube.Object, _ string) { named = append(named, o.Name) },
			Take: func(o kube.Object) error {
				taken = append(taken, o.Name)
				return nil
			},
		}.Run(t.Context()))
		assert.ElementsMatch(t, strings.Fields(want[0]), taken, spec)
		assert.ElementsMatch(t, strings.Fields(want[1]), named, spec)
	}
}
