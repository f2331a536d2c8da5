package plan

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/provider"
)

// ErrNotKnown is the answer of a provider or backend that has yet to give one.
var ErrNotKnown = errors.New("the answer is not known yet")

// Facts is what has been observed of one grant. In its maps, a key with nil stands
// for an object that is absent, and a missing key for one that has not been read.
type Facts struct {
	// Name is the name of the tenant, and of its namespace. Tenant and Namespace are nil if absent.
	Name              string
	Tenant, Namespace *Tenant
	// Volumes and Claims are by name. They start with those that have the grant's marks.
	Volumes map[string]*corev1.PersistentVolume
	Claims  map[string]*corev1.PersistentVolumeClaim
	// Admitted says that the brake lets the tenant lose its PV.
	Admitted bool
	// Approved takes the Share's [Terms.Widening] as approved. Only [Simulate] sets it.
	Approved bool
	Memory   Memory
	Known    Known

	// The rest is read only when it is needed, and is nil until then.
	Pods   *[]Pod
	Quotas *[]corev1.ResourceQuota
	// PairMembers are the PVs and claims, of any Share, that refer to the grant's claim or PV.
	PairMembers *[]PairMember
	// Users has, by volume, the PVs that may lead to it, whether they are Orlop's or not.
	Users    map[string][]*corev1.PersistentVolume
	Siblings map[string]Siblings
	Plans    map[Question]Answer
	Orders   map[OrderID]OrderResult
}

// Memory is state that is kept between plans, and not in the cluster. It is safe to lose.
type Memory struct {
	// Mounted says that a node may still have a former PV of the grant staged.
	Mounted bool
	// UnboundSince is when an unbound claim was first seen, or last nudged.
	UnboundSince time.Time
}

// Question is one call of PlanVolume for a grant.
type Question struct {
	Access Access
	// Current is a PV for the provider to judge, or nil.
	Current                               *corev1.PersistentVolume
	VolumeID, VolumeContext, HandleSuffix string
}

// Answer is the provider's answer to a [Question].
type Answer struct {
	Plan provider.PlanVolumeResponse
	Err  error
}

// OrderID identifies one of a grant's orders.
type OrderID struct {
	Volume string
	Adopt  bool
}

// OrderResult is the backend's last answer to an [Order].
type OrderResult struct {
	ID, Context string
	Err         error
	// SoftDeleted is as in [provider.VolumeResult].
	SoftDeleted bool
	// CapacityBytes is 0 if it is not known, or volumes have no size. ResizeErr says
	// why it is not the Share's capacity.
	CapacityBytes int64
	ResizeErr     error
}

// Siblings is what other tenants and other Shares have to do with a per-tenant volume.
type Siblings struct {
	// Holder is another tenant to whom the backend has given the volume, if any.
	Holder string
	// Grants are the same tenant's grants in the other per-tenant Shares.
	Grants []Sibling
}

// Sibling is the same tenant's grant in another Share.
type Sibling struct {
	GrantStatus
	Share string
	// BackendID is empty if the backend has never answered, and Unchecked says
	// that it is too early to tell.
	BackendID string
	Unchecked bool
}

// Need is a fact that the planner lacks.
type Need struct {
	Kind NeedKind
	// Name is that of the PV, the PVC or the volume.
	Name     string
	Question Question
	Order    provider.Volume
}

// NeedKind says which of the [Facts] a need is for.
type NeedKind int

// The kinds of need.
const (
	NeedVolume NeedKind = iota
	NeedClaim
	NeedPods
	NeedQuotas
	NeedPairMembers
	NeedUsers
	NeedSiblings
	NeedPlan
	NeedOrder
)

// lookUp returns a fact. If that has not been read, it records the need and returns [ErrNotKnown].
func lookUp[K comparable, V any](g *grant, facts map[K]V, key K, need Need) (V, error) {
	fact, read := facts[key]
	if !read {
		return fact, g.need(need)
	}
	return fact, nil
}

func (g *grant) need(need Need) error {
	g.out.Needs = append(g.out.Needs, need)
	return ErrNotKnown
}

func (g *grant) volume(name string) (*corev1.PersistentVolume, error) {
	return lookUp(g, g.facts.Volumes, name, Need{Kind: NeedVolume, Name: name})
}

func (g *grant) claim(name string) (*corev1.PersistentVolumeClaim, error) {
	return lookUp(g, g.facts.Claims, name, Need{Kind: NeedClaim, Name: name})
}

func (g *grant) ask(question Question) (provider.PlanVolumeResponse, error) {
	answer, err := lookUp(g, g.facts.Plans, question, Need{Kind: NeedPlan, Question: question})
	if err != nil {
		return answer.Plan, err
	}
	return answer.Plan, answer.Err
}
