package provider

import "slices"

// Need asks Orlop for cluster objects. Orlop reads them, calls the method again
// with the answer, and watches them from then on. An input that Orlop may not
// read is an error, and is never passed on as absent.
type Need struct {
	// Kind must be among the provider's Reads, Writes or Sources.
	Kind Kind
	// Namespace is empty for a cluster-scoped kind. For a namespaced kind,
	// empty means every namespace, which only a cluster-scoped source or a
	// HostDefiner may ask for.
	Namespace string
	// Name selects one object. Otherwise Selector, a label selector in
	// kubectl's syntax, selects any number; empty selects all.
	Name     string
	Selector string
	Form     Form
}

// Form says how much of each object is needed. Less is cheaper, and causes
// fewer calls.
type Form string

// The forms of an input.
const (
	FormWhole Form = ""
	// FormMetadata leaves out spec, status and data.
	FormMetadata Form = "Metadata"
	// FormCount fills only [Input.Count].
	FormCount Form = "Count"
)

// Input answers a [Need].
type Input struct {
	Need Need
	// Objects are sorted by namespace and name, without managedFields. None
	// means that they are absent, or that the cluster does not have the kind.
	Objects []Object
	Count   int
}

// Reader lets a method read its inputs as if they were all at hand. It notes
// each need, so the method reads all it can and then returns [Reader.Needs] if
// [Reader.Pending].
type Reader struct {
	inputs  []Input
	needs   []Need
	pending bool
}

// NewReader returns a Reader over a request's inputs.
func NewReader(inputs []Input) *Reader { return &Reader{inputs: inputs} }

// Read returns the answer to need, which is empty while it is pending.
func (r *Reader) Read(need Need) Input {
	if !slices.Contains(r.needs, need) {
		r.needs = append(r.needs, need)
	}
	i := slices.IndexFunc(r.inputs, func(input Input) bool { return input.Need == need })
	if i < 0 {
		r.pending = true
		return Input{Need: need}
	}
	return r.inputs[i]
}

// Get decodes one object into into, and reports whether it was there.
func (r *Reader) Get(kind Kind, namespace, name string, into any) (bool, error) {
	input := r.Read(Need{Kind: kind, Namespace: namespace, Name: name})
	if len(input.Objects) == 0 {
		return false, nil
	}
	return true, input.Objects[0].Decode(into)
}

// Pending reports whether a need is unanswered. Until none is, an object that
// seems absent may exist.
func (r *Reader) Pending() bool { return r.pending }

// Needs returns every need so far, answered or not.
func (r *Reader) Needs() []Need { return r.needs }
