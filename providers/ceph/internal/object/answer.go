package object

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
)

// Answer collects a response. It remembers a failure to encode until [Answer.Done].
type Answer struct {
	provider.RenderResponse
	err error
}

// Add adds obj, to be managed as options says.
func (a *Answer) Add(obj any, options provider.Rendered) {
	options.Object = a.encode(obj)
	a.Objects = append(a.Objects, options)
}

// SetStatus sets the provider's own part of the source's status.
func (a *Answer) SetStatus(status any) { a.Status = provider.Config(a.encode(status)) }

// Problemf notes a part of the source that cannot be served.
func (a *Answer) Problemf(reason, format string, args ...any) {
	a.Problems = append(a.Problems, provider.Notice{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// Warnf notes, once, something that is worth knowing and stops nothing.
func (a *Answer) Warnf(reason, format string, args ...any) {
	notice := provider.Notice{Reason: reason, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(a.Warnings, notice) {
		a.Warnings = append(a.Warnings, notice)
	}
}

// Done returns the response.
func (a *Answer) Done() (provider.RenderResponse, error) { return a.RenderResponse, a.err }

func (a *Answer) encode(v any) provider.Object {
	encoded, err := provider.NewObject(v)
	a.err = errors.Join(a.err, err)
	return encoded
}
