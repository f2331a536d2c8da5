package chaos_test

import (
	"fmt"
	"maps"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// changeSomething does one thing that a user might. It does nothing if what was drawn cannot be done now.
func (s *site) changeSomething(random *rand.Rand) {
	pick(random,
		s.changeShare, s.changeShare, s.changeShare, s.changeShare, s.changeShare,
		s.changeTenant, s.changeTenant, s.changeTenant, s.changeRequest, s.changeRequest,
		s.changeBrakeShare, s.changeDriver, s.changeNode, s.meddle,
	)(random)
}

// commit tells the model of the desired state, and then calls apply to give it to the cluster.
func (s *site) commit(apply func(), format string, args ...any) {
	s.changes++
	s.trace.Printf(format, args...)
	s.model.Change(s.desired, apply)
}

func (s *site) changeTenant(random *rand.Rand) {
	name := pick(random, tenants...)
	namespace := &corev1.Namespace{ObjectMeta: e2e.Named(name)}
	switch _, exists := s.desired.Tenants[name]; {
	case !exists && !s.isGone(namespace):
	case exists && name != squatter && random.IntN(15) == 0:
		delete(s.desired.Tenants, name)
		maps.DeleteFunc(s.desired.Requests, func(request model.Request, _ bool) bool { return request.Tenant == name })
		s.commit(func() { s.remove(namespace) }, "deleted tenant %s", name)
	default:
		s.setTeam(name, pick(random, teams...))
	}
}

func (s *site) setTeam(tenant, team string) {
	s.desired.Tenants[tenant] = team
	s.commit(func() { s.applyTenant(tenant) }, "tenant %s is in team %s", tenant, team)
}

func (s *site) changeRequest(random *rand.Rand) {
	request := model.Request{Tenant: pick(random, tenants...), Share: pick(random, catalog, offer)}
	if _, exists := s.desired.Tenants[request.Tenant]; exists {
		s.setRequest(request, !s.desired.Requests[request])
	}
}

func (s *site) setRequest(request model.Request, exists bool) {
	if exists {
		s.desired.Requests[request] = true
		s.commit(func() { s.applyRequest(request) }, "made request %v", request)
		return
	}
	delete(s.desired.Requests, request)
	object := &v1alpha1.VolumeRequest{ObjectMeta: e2e.In(request.Tenant, request.Share)}
	s.commit(func() { s.remove(object) }, "deleted request %v", request)
}

func (s *site) changeDriver(random *rand.Rand) {
	name := pick(random, drivers...)
	object := e2e.Object("csi.ceph.io/v1", "Driver", orlopNamespace, name)
	switch driver, exists := s.desired.Drivers[name]; {
	case !exists && !s.isGone(object):
	case exists && random.IntN(4) == 0:
		s.model.AllowRemoval(driver.Objects(name)...) // The garbage collector does not wait for Orlop.
		delete(s.desired.Drivers, name)
		s.commit(func() { s.remove(object) }, "deleted Driver %s", name)
	default:
		driver = model.Driver{
			ClusterName: pick(random, "first", "second"),
			Addons:      pick(random, true, false), Liveness: pick(random, true, false),
		}
		s.desired.Drivers[name] = driver
		s.commit(func() { s.applyDriver(name) }, "Driver %s is %+v", name, driver)
	}
}

func (s *site) changeNode(random *rand.Rand) {
	name := pick(random, nodes...)
	registration := &storagev1.CSINode{ObjectMeta: e2e.Named(name)}
	if _, exists := s.desired.Nodes[name]; exists && random.IntN(2) == 0 {
		delete(s.desired.Nodes, name)
		s.commit(func() {
			s.remove(&corev1.Node{ObjectMeta: e2e.Named(name)})
			s.remove(registration)
		}, "deleted node %s", name)
		return
	}
	s.desired.Nodes[name] = portOf(name, s.nextNumber())
	s.commit(func() {
		s.remove(registration)
		s.applyNode(name)
	}, "node %s has port %s", name, s.desired.Nodes[name])
}

// meddle deletes or edits something that Orlop made.
func (s *site) meddle(random *rand.Rand) {
	live := s.model.Live(pick(random, model.Claim, model.DaemonSet))
	if len(live) == 0 {
		return
	}
	target := pick(random, live...)
	if _, foreign := s.desired.Foreign[target.Key]; foreign || target.Tenant == model.Lender {
		return
	}
	var object client.Object = &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(target.Tenant, target.Name)}
	if target.Kind == model.DaemonSet {
		object = &appsv1.DaemonSet{ObjectMeta: e2e.In(orlopNamespace, target.Name)}
		if pick(random, true, false) {
			const edit = `{"spec": {"template": {"spec": {"serviceAccountName": "meddler"}}}}`
			s.commit(func() { s.patch(object, edit) }, "edited %s", target.Key)
			return
		}
	}
	s.model.AllowRemoval(target.Key)
	sameObject := client.Preconditions{UID: new(types.UID(target.UID))}
	s.commit(func() { s.remove(object, sameObject) }, "deleted %s", target.Key)
}

func (s *site) patch(object client.Object, format string, args ...any) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
	s.retry(func() error { return s.Client.Patch(s.t.Context(), object, patch) })
}
