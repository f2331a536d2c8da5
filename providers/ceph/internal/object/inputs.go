package object

import (
	"errors"
	"fmt"

	"github.com/orlop-storage/orlop/core/provider"
)

// Inputs is a reader that remembers failures to decode, so that a renderer can
// read all it needs and check once.
type Inputs struct {
	*provider.Reader
	err error
}

// NewInputs returns Inputs over those of a request.
func NewInputs(inputs []provider.Input) *Inputs { return &Inputs{Reader: provider.NewReader(inputs)} }

// Incomplete reports whether an input is pending or unreadable. Until none is,
// nothing may be concluded from an object that seems absent.
func (in *Inputs) Incomplete() bool { return in.Pending() || in.err != nil }

// Err returns the failures to decode.
func (in *Inputs) Err() error { return in.err }

// Get returns one object, or nil.
func Get[T any](in *Inputs, kind provider.Kind, namespace, name string) *T {
	found := read[T](in, provider.Need{Kind: kind, Namespace: namespace, Name: name})
	if len(found) == 0 {
		return nil
	}
	return &found[0]
}

// List returns the objects of a namespace, sorted by name.
func List[T any](in *Inputs, kind provider.Kind, namespace string) []T {
	return read[T](in, provider.Need{Kind: kind, Namespace: namespace})
}

func read[T any](in *Inputs, need provider.Need) []T {
	objects := in.Read(need).Objects
	decoded := make([]T, len(objects))
	for i, obj := range objects {
		if err := obj.Decode(&decoded[i]); err != nil {
			var header Header
			_ = obj.Decode(&header) // Only for the name, which the message can do without.
			in.err = errors.Join(in.err, fmt.Errorf("%s %s/%s: %w", need.Kind.Kind, need.Namespace, header.Name, err))
		}
	}
	return decoded
}
