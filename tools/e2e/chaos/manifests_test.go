package chaos_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// gracePeriod is that of every first claim.
const gracePeriod = 3 * time.Second

// populate fills an empty cluster.
func (s *site) populate(desired model.Desired) {
	s.desired = desired
	s.model.Change(desired, func() {
		s.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, model.Lender)
		for _, tenant := range slices.Sorted(maps.Keys(desired.Tenants)) {
			s.applyTenant(tenant)
		}
		s.createForeignObjects()
		s.applyBackends()
		for name, share := range desired.Shares {
			s.createFirstClaim(share)
			s.applyShare(name)
		}
		for request := range desired.Requests {
			s.applyRequest(request)
		}
		for name := range desired.Drivers {
			s.applyDriver(name)
		}
		for name := range desired.Nodes {
			s.applyNode(name)
		}
	})
}

func (s *site) applyBackends() {
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: azure},
  spec: {provider: azure-blob, secretRef: {namespace: %[1]s, name: azure}, config: {auth: sas, endpoint: %[2]q}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: array},
  spec: {provider: ibm-block, secretRef: {namespace: %[1]s, name: array}, config: %[5]s}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: ibm}, provisioner: %[3]s,
  parameters: {csi.storage.k8s.io/secret-namespace: %[1]s, csi.storage.k8s.io/secret-name: array}}
---
{apiVersion: orlop.dev/v1alpha1, kind: HostPolicy, metadata: {name: ibm},
  spec: {provider: ibm-block, mode: Eager, prefix: %[4]s, config: %[5]s}}`,
		orlopNamespace, s.azure.URL+"/"+account, ibmDriver, hostPrefix, s.array.PolicyConfig())
}

func (s *site) createForeignObjects() {
	s.createContainer(theirs)
	s.storeBlob(theirs, 0)
	require.NoError(s.t, s.array.AddHost(arraysim.Host{Name: theirs, IQNs: []string{portOf(theirs, 0)}}))
	ports := []string{portOf(adoptedNode, 0), portOf("standby", 0)}
	require.NoError(s.t, s.array.AddHost(arraysim.Host{Name: adoptedNode, IQNs: ports}))
	s.readArray()
	const marks = "labels: {orlop.dev/managed-by: another}, " +
		"annotations: {orlop.dev/owned-by: Share.orlop.dev/" + squatted + "}"
	s.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %[2]s, name: %[3]s, %[4]s},
  spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}, storageClassName: ""}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s, %[4]s}, spec: {
  accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, claimRef: {namespace: %[2]s, name: %[3]s, uid: %[6]s},
  csi: {driver: blob.csi.azure.com, volumeHandle: %[1]s, volumeAttributes: {containerName: %[1]s}}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: %[5]s, name: %[1]s}, spec: {
  selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: example.test/main}]}}}}`,
		theirs, squatter, squatted, marks, orlopNamespace, s.createClaim(squatter, squatted))
}

// createClaim returns the UID of a new claim. The binder sees at once that a later PV names that.
func (s *site) createClaim(namespace, name string) string {
	s.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s},
  spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}, storageClassName: ""}}`, namespace, name)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(namespace, name)}
	s.retry(func() error { return s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(claim), claim) })
	return string(claim.UID)
}

// createFirstClaim does what the lender and a provisioner do, if the Share needs such a claim.
func (s *site) createFirstClaim(share model.Share) {
	if !share.HasFirstClaim() {
		return
	}
	s.createContainer(share.Volume)
	s.apply(`{apiVersion: v1, kind: PersistentVolume,
  metadata: {name: pvc-%[3]s, annotations: {pv.kubernetes.io/provisioned-by: blob.csi.azure.com}}, spec: {
  accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, claimRef: {namespace: %[1]s, name: %[2]s, uid: %[3]s},
  csi: {driver: blob.csi.azure.com, volumeHandle: "group#%[4]s#%[2]s", volumeAttributes: {containerName: %[2]s}}}}`,
		model.Lender, share.Volume, s.createClaim(model.Lender, share.Volume), account)
}

func (s *site) applyTenant(name string) {
	s.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {team: %s}}}`,
		name, s.desired.Tenants[name])
}

func (s *site) applyShare(name string) {
	share := s.desired.Shares[name]
	spec := slices.Concat(audienceField("readers", share.Readers), audienceField("writers", share.Writers))
	if share.Source == model.Offer {
		s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: VolumeOffer, metadata: {namespace: %s, name: %s},
  spec: {claimName: %s, gracePeriod: %s, %s}}`, model.Lender, name, share.Volume, gracePeriod, strings.Join(spec, ", "))
		return
	}
	add := func(format string, args ...any) { spec = append(spec, fmt.Sprintf(format, args...)) }
	switch share.Source {
	case model.FromClaim:
		add("fromClaim: {namespace: %s, name: %s, gracePeriod: %s}", model.Lender, share.Volume, gracePeriod)
	case model.Block:
		add("backend: array, capacity: %dGi, parameters: {pool: p1}", share.GiB)
	default:
		add("backend: azure, capacity: %dGi, parameters: {container: %q}", share.GiB, share.Volume)
	}
	add("volumeKey: %s, claimName: %[1]s, perTenant: %t, onRequest: %t", name, share.PerTenant(), share.OnRequest)
	if share.DeletePods {
		add("revocation: DeletePods, demotion: DeletePods")
	}
	if share.DeleteData {
		add("deletionPolicy: Delete")
	}
	if share.DeleteData && share.DeletionDelay > 0 {
		add("deletionDelay: %s", share.DeletionDelay)
	}
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: %s}, spec: {%s}}`,
		cmp.Or(share.RenamedTo, name), strings.Join(spec, ", "))
}

// audienceField returns one field of a spec, or none for an empty audience.
func audienceField(field string, audience model.Audience) []string {
	var parts []string
	if len(audience.Names) > 0 {
		parts = append(parts, fmt.Sprintf("namespaces: [%s]", strings.Join(audience.Names, ", ")))
	}
	if len(audience.Teams) > 0 {
		parts = append(parts, fmt.Sprintf("selector: {matchExpressions: [{key: team, operator: In, values: [%s]}]}",
			strings.Join(audience.Teams, ", ")))
	}
	if audience.Guest != "" {
		parts = append(parts, fmt.Sprintf("temporary: [{namespace: %s, until: %q}]",
			audience.Guest, audience.Until.UTC().Format(time.RFC3339)))
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: {%s}", field, strings.Join(parts, ", "))}
}

func (s *site) applyRequest(request model.Request) {
	spec := "share: " + cmp.Or(s.desired.Shares[request.Share].RenamedTo, request.Share)
	if request.Share == offer {
		spec = fmt.Sprintf("offer: {namespace: %s, name: %s}", model.Lender, offer)
	}
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: VolumeRequest, metadata: {namespace: %s, name: %s}, spec: {%s}}`,
		request.Tenant, request.Share, spec)
}

func (s *site) applyDriver(name string) {
	driver, liveness := s.desired.Drivers[name], ""
	if driver.Liveness {
		liveness = ", liveness: {metricsPort: 9180}"
	}
	s.apply(`{apiVersion: csi.ceph.io/v1, kind: Driver, metadata: {namespace: %s, name: %s},
  spec: {clusterName: %s, deployCsiAddons: %t%s}}`, orlopNamespace, name, driver.ClusterName, driver.Addons, liveness)
}

// applyNode does what the kubelet does, with IBM's driver on the node.
func (s *site) applyNode(name string) {
	s.apply(`{apiVersion: v1, kind: Node, metadata: {name: %[1]s}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %[1]s},
  spec: {drivers: [{name: %[2]s, nodeID: "%[1]s;;;%[3]s"}]}}`, name, ibmDriver, s.desired.Nodes[name])
}
