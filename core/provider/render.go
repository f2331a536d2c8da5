package provider

import "context"

// DriverRenderer turns source objects, of kinds that it declares, into the
// Kubernetes objects that they stand for.
type DriverRenderer interface {
	// Render is pure. An error keeps every object as it is, and becomes the
	// source's status. What was read up to then stays watched.
	Render(ctx context.Context, req RenderRequest) (RenderResponse, error)
}

// SourceKind is a kind that a [DriverRenderer] renders.
type SourceKind struct {
	Kind Kind
	// OlderVersions, such as "v1alpha1", are used where the cluster does not
	// serve Kind's version, and are accepted in files. Orlop converts nothing.
	// Inputs of Kind's API group fall back in the same way.
	OlderVersions []string
	// Finalizer replaces Orlop's own, so that one left by a predecessor is
	// honoured.
	Finalizer string
	// FormerManagers are the field managers of predecessors. Their fields pass
	// to Orlop when it adopts an object, and go if they are not rendered.
	FormerManagers []string
}

// RenderRequest is the argument of [DriverRenderer.Render].
type RenderRequest struct {
	Source Object
	// Deleting says that the source is being deleted. Orlop then applies the
	// shared objects in the answer, no longer naming this source as an owner,
	// and removes everything else. An error makes the deletion wait, so do not
	// fail for want of an input.
	Deleting bool
	// Reporting follows each attempt to serve a source, failed ones too. Source
	// then has the status that the attempt led to, and only the answer's Needs and
	// Objects count. These are of [ConfigureResponse.Reports], and their status is
	// written too: a field that is left out stays, and Orlop gives each of its
	// conditions a lastTransitionTime. They go with the source.
	Reporting bool
	// Inputs answers the needs of earlier calls. See [Reader].
	Inputs []Input
	// Certificate answers [RenderResponse.Certificate].
	Certificate *Certificate
}

// RenderResponse is a source's desired state, or a request for more inputs.
type RenderResponse struct {
	// Needs and Certificate ask for inputs. While one is unanswered, the other
	// fields are ignored and Render is called again, eight times at most.
	Needs       []Need
	Certificate *CertificateNeed

	// Objects is the source's whole desired state. An object that was rendered before and is missing
	// here is pruned.
	Objects []Rendered
	// Problems are the parts of the source that could not be served. They make
	// it not Ready, and the other objects are still applied.
	Problems []Notice
	// Warnings are shown, and change nothing.
	Warnings []Notice
	// Status holds fields to put in the source's status beside Orlop's own.
	Status Config
	// HoldDeletion says why a source that is being deleted must wait.
	HoldDeletion string
	// ServeWhileHeld says that the hold is for the sake of the source's objects.
	// Orlop renders and repairs them meanwhile, as if the source were not being
	// deleted, and does not hold a deletion that orphans them.
	ServeWhileHeld bool
}

// Notice is a message for users, which reaches status or an Event.
type Notice struct {
	// Reason is a CamelCase word for conditions and Events.
	Reason  string
	Message string
}

// Rendered is one object, and how Orlop is to look after it.
type Rendered struct {
	Object    Object
	Ownership Ownership
	// Adopt says that an existing object of this name is the provider's to take
	// over, unless another live owner holds it. One whose owner references name
	// the source is always adopted.
	Adopt bool
	// Recreate allows Orlop to delete the object and make it again when an
	// immutable field has to change.
	Recreate bool
	// Keep leaves the object as it is, present or not, and saves it from being
	// pruned. Object needs only apiVersion, kind, namespace and name.
	Keep bool
	// Absent says that the object must not exist. What Orlop made is pruned
	// anyway; this also removes what a predecessor left, if its owner references
	// name the source or Adopt is set. Object needs only what Keep needs.
	Absent bool
	// WithRollout says that the object must change in step with the source's
	// pods, as a Service's target port does. While their rollout is held, an
	// existing object stays as it is. An absent one also stays while a workload
	// is refused, paused or kept.
	WithRollout bool
	// Release says that deleting the source keeps what Orlop made from the object: a rendered Share is
	// deleted, and its claims stay without Orlop's marks. A shared object outlives its last source.
	Release bool
	// ExactLists are dotted paths, such as "spec.ports", of keyed lists that are
	// to hold only the rendered entries. Elsewhere, other managers' entries stay.
	ExactLists []string
}

// Ownership says how an object is tied to its source.
type Ownership string

const (
	// OwnershipController gives the object a controller reference to the source.
	OwnershipController Ownership = ""
	// OwnershipPlain gives it a plain owner reference.
	OwnershipPlain Ownership = "Plain"
	// OwnershipShared lets several sources render the object, each adding a
	// plain owner reference. They must agree on the fields that they send, which
	// are merged in: one that is left out stays, and null removes it. The object
	// goes with the last of them. One that someone else made gets no owner
	// references, and stays.
	OwnershipShared Ownership = "Shared"
	// OwnershipMarked uses Orlop's labels alone. It is the only choice for the
	// cluster-scoped objects of a namespaced source, and for Orlop's own kinds,
	// and is used for those whatever is asked.
	OwnershipMarked Ownership = "Marked"
	// OwnershipLinked adds a plain owner reference to someone else's object,
	// takes it off again before the source goes, and changes nothing else. Its
	// kind must be among Writes, or be read from a source's API group.
	OwnershipLinked Ownership = "Linked"
)

// CertificateNeed asks for a self-signed serving certificate. Orlop keeps it in
// a kubernetes.io/tls Secret in the source's namespace, and renews it. Secret
// must be among the provider's Writes.
type CertificateNeed struct {
	SecretName string
	DNSNames   []string
}

// Certificate is the public part of what a [CertificateNeed] asked for.
type Certificate struct {
	// CABundle is PEM. Around a renewal it trusts the old and the new.
	CABundle []byte
}
