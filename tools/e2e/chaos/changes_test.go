package chaos_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// change does one thing that a user might. A tenant stores a blob meanwhile.
func (r *rig) change(roll *rand.Rand) {
	r.storeSomewhere(roll)
	r.did(pick(roll, r.changeShare, r.changeShare, r.changeShare, r.changeTenant, r.changeTenant, r.changeTenant,
		r.changeDriver, r.changeNode, r.changeNode, r.meddle)(roll))
}

// did logs a change. It is empty if what was drawn cannot be done now.
func (r *rig) did(change string) {
	if change != "" {
		r.changes++
		r.t.Log("            ", change)
	}
}

func (r *rig) storeSomewhere(roll *rand.Rand) {
	key := model.Key{Kind: model.Volume, Tenant: pick(roll, tenants...), Name: pick(roll, shares...)}
	if reach := r.wish.Things()[key]; reach.Write {
		r.store(reach.Container, r.wish.Shares[key.Name].Life)
	}
}

func (r *rig) changeShare(roll *rand.Rand) string {
	name, object := pick(roll, shares...), &v1alpha1.Share{}
	share, exists := r.wish.Shares[name]
	object.Name = cmp.Or(share.Alias, name)
	switch way := roll.IntN(13); {
	case !exists && r.isLeaving(name), (way == 0 || way == 12) && r.isLeaving(name):
		return ""
	case !exists:
		share = someShare(roll, name, r.next())
	case way == 0:
		r.model.Deleting(share, tenants)
		delete(r.wish.Shares, name)
		r.model.Want(r.wish)
		r.remove(object)
		return "deleted Share " + name
	case way == 1:
		share.Container = someContainer(roll, name)
	case way == 2:
		share.GiB, share.DeleteData = share.GiB+1, !share.DeleteData
	case way == 12:
		return r.rename(name)
	case way < 8:
		share.Readers = someAudience(roll)
	default:
		share.Writers = someAudience(roll)
	}
	return r.setShare(name, share)
}

// isLeaving reports whether a Share with that key is still being deleted.
func (r *rig) isLeaving(key string) bool {
	return slices.ContainsFunc(r.list("orlop.dev/v1alpha1/Share"), func(share unstructured.Unstructured) bool {
		return share.GetDeletionTimestamp() != nil && strings.HasPrefix(share.GetName(), key)
	})
}

// rename changes no wish for any claim or blob, so the model allows none to go.
func (r *rig) rename(name string) string {
	share := r.wish.Shares[name]
	old := &v1alpha1.Share{ObjectMeta: e2e.Named(cmp.Or(share.Alias, name))}
	share.Alias = fmt.Sprint(name, "-", r.next())
	defer r.remove(old)
	return r.setShare(name, share)
}

// moveShare gives a Share containers that have yet to be made.
func (r *rig) moveShare(roll *rand.Rand) string {
	name := pick(roll, shares...)
	share, exists := r.wish.Shares[name]
	if !exists {
		return ""
	}
	share.Container = containerName(name, strconv.Itoa(r.next()))
	return r.setShare(name, share)
}

func (r *rig) setShare(name string, share model.Share) string {
	r.wish.Shares[name] = share
	r.model.Want(r.wish)
	r.putShare(name)
	return fmt.Sprintf("Share %s is %+v", name, share)
}

func (r *rig) changeTenant(roll *rand.Rand) string {
	name := pick(roll, tenants...)
	object := &corev1.Namespace{ObjectMeta: e2e.Named(name)}
	_, exists := r.wish.Tenants[name]
	switch {
	case !exists && !r.gone(object):
		return ""
	case exists && name != squatter && roll.IntN(15) == 0:
		delete(r.wish.Tenants, name)
		r.model.Want(r.wish)
		r.remove(object)
		return "deleted tenant " + name
	}
	r.wish.Tenants[name] = pick(roll, teams...)
	r.model.Want(r.wish)
	r.putTenant(name)
	return "tenant " + name + " is in team " + r.wish.Tenants[name]
}

func (r *rig) changeDriver(roll *rand.Rand) string {
	name := pick(roll, drivers...)
	object := e2e.Object("csi.ceph.io/v1", "Driver", home, name)
	driver, exists := r.wish.Drivers[name]
	switch {
	case !exists && !r.gone(object):
		return ""
	case exists && roll.IntN(4) == 0:
		// The garbage collector does not wait for Orlop.
		r.model.Pardon(driver.Things(name)...)
		delete(r.wish.Drivers, name)
		r.model.Want(r.wish)
		r.remove(object)
		return "deleted Driver " + name
	}
	r.wish.Drivers[name] = model.Driver{
		ClusterName: pick(roll, "first", "second"), Addons: pick(roll, true, false), Liveness: pick(roll, true, false),
	}
	r.model.Want(r.wish)
	r.putDriver(name)
	return fmt.Sprintf("Driver %s is %+v", name, r.wish.Drivers[name])
}

func (r *rig) changeNode(roll *rand.Rand) string {
	name := pick(roll, nodes...)
	registration := &storagev1.CSINode{ObjectMeta: e2e.Named(name)}
	if _, exists := r.wish.Nodes[name]; exists && roll.IntN(2) == 0 {
		delete(r.wish.Nodes, name)
		r.model.Want(r.wish)
		r.remove(&corev1.Node{ObjectMeta: e2e.Named(name)})
		r.remove(registration)
		return "deleted node " + name
	}
	r.wish.Nodes[name] = portOf(name, r.next())
	r.model.Want(r.wish)
	r.remove(registration)
	r.putNode(name)
	return "node " + name + " has port " + r.wish.Nodes[name]
}

// meddle deletes or edits something that Orlop made.
func (r *rig) meddle(roll *rand.Rand) string {
	things := r.model.Live(pick(roll, model.Claim, model.DaemonSet))
	if len(things) == 0 {
		return ""
	}
	thing := pick(roll, things...)
	if _, foreign := r.wish.Foreign[thing.Key]; foreign {
		return ""
	}
	var object client.Object = &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(thing.Tenant, thing.Name)}
	if thing.Kind == model.DaemonSet {
		object = &appsv1.DaemonSet{ObjectMeta: e2e.In(home, thing.Name)}
		if pick(roll, true, false) {
			edit := client.RawPatch(types.MergePatchType,
				[]byte(`{"spec": {"template": {"spec": {"serviceAccountName": "meddler"}}}}`))
			r.insist(func() error { return r.Client.Patch(r.t.Context(), object, edit) })
			return "edited " + thing.String()
		}
	}
	r.model.Pardon(thing.Key)
	r.remove(object, client.Preconditions{UID: new(types.UID(thing.UID))})
	return "deleted " + thing.String()
}

func (r *rig) remove(object client.Object, options ...client.DeleteOption) {
	r.insist(func() error { return r.Client.Delete(r.t.Context(), object, options...) })
}

// insist repeats a request until it succeeds, or its object turns out to have gone.
func (r *rig) insist(request func() error) {
	testbed.Must(r.t, testbed.Poll(func() error {
		if err := request(); !apierrors.IsConflict(err) {
			return client.IgnoreNotFound(err)
		}
		return nil
	}))
}

func (r *rig) gone(object client.Object) bool {
	return apierrors.IsNotFound(r.Client.Get(r.t.Context(), client.ObjectKeyFromObject(object), object))
}
