// Package rendering calls a provider to render a source. It reads the inputs that
// the provider asks for, and checks the objects that it returns. The
// controller and the previews differ only in where inputs come from.
package rendering

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/internal/source/workload"
	"github.com/orlop-storage/orlop/core/provider"
)

// maxCalls bounds the calls to Render for one source.
const maxCalls = 9

// Renderer is a provider, with the limits on what it may read and write.
type Renderer struct {
	Provider    provider.DriverRenderer
	Description provider.Description
	// OperatorNamespace is where every source may read.
	OperatorNamespace string
	Mirrors           workload.Mirrors
}

// World is what a source is rendered against: a cluster, files, or both.
type World interface {
	// Read answers a need that has been found to be in scope. An error names the need.
	Read(ctx context.Context, need provider.Need) (provider.Input, error)
	// Certificate returns the Secret that serves need, as [CertificateSecret]
	// makes it.
	Certificate(
		ctx context.Context, namespace string, need provider.CertificateNeed,
	) (*unstructured.Unstructured, error)
}

// Result is a provider's answer, checked.
type Result struct {
	// Objects have their namespace, their real ownership and mirrored images.
	Objects        []Object
	Problems       []provider.Notice
	Warnings       []provider.Notice
	Status         map[string]any
	HoldDeletion   string
	ServeWhileHeld bool
}

// Render returns what source stands for. A source with a deletion timestamp is
// rendered as being deleted.
func (r Renderer) Render(ctx context.Context, source *unstructured.Unstructured, world World) (Result, error) {
	return r.callUntilComplete(ctx, source, world, provider.RenderRequest{
		Deleting: source.GetDeletionTimestamp() != nil,
	})
}

// Report returns the objects, of those kinds, that tell others of source's status.
func (r Renderer) Report(
	ctx context.Context, source *unstructured.Unstructured, kinds []provider.Kind, world World,
) ([]Object, error) {
	r.Description.Reads, r.Description.Writes = slices.Concat(r.Description.Reads, r.Description.Writes), kinds
	result, err := r.callUntilComplete(ctx, source, world, provider.RenderRequest{Reporting: true})
	for _, object := range result.Objects {
		if !object.Stated() || object.Ownership == provider.OwnershipShared {
			return nil, r.providerBug("returned the report %s as shared, linked, kept or absent", object.Ref())
		}
	}
	return result.Objects, err
}

func (r Renderer) callUntilComplete(
	ctx context.Context, source *unstructured.Unstructured, world World, request provider.RenderRequest,
) (Result, error) {
	encoded, err := Encode(source, provider.FormWhole)
	if err != nil {
		return Result{}, err
	}
	s := renderSession{Renderer: r, source: source, world: world, request: request}
	s.request.Source = encoded
	for range maxCalls {
		response, err := r.Provider.Render(ctx, s.request)
		if err != nil {
			return Result{}, err
		}
		answered, err := s.answer(ctx, response)
		if err != nil {
			return Result{}, err
		}
		if !answered {
			return s.check(response)
		}
	}
	return Result{}, r.providerBug("still asks for more inputs after %d calls", maxCalls)
}

// renderSession is the state of the calls to Render for one source.
type renderSession struct {
	Renderer
	source  *unstructured.Unstructured
	world   World
	request provider.RenderRequest
	// secret holds the certificate, once one was asked for.
	secret *unstructured.Unstructured
}

// answer adds what response asks for to the request, and reports whether there
// was anything to add.
func (s *renderSession) answer(ctx context.Context, response provider.RenderResponse) (bool, error) {
	answered := false
	for _, need := range response.Needs {
		if slices.ContainsFunc(s.request.Inputs, func(input provider.Input) bool { return input.Need == need }) {
			continue
		}
		if err := s.checkNeed(need); err != nil {
			return false, err
		}
		input, err := s.world.Read(ctx, need)
		if err != nil {
			return false, err
		}
		input.Need = need
		s.request.Inputs, answered = append(s.request.Inputs, input), true
	}
	// The certificate comes last, since the provider may not want one once it has its inputs.
	if answered || response.Certificate == nil || s.request.Certificate != nil {
		return answered, nil
	}
	return true, s.answerCertificate(ctx, *response.Certificate)
}

// providerBug blames the provider, so that nobody looks for the cause in their source.
func (r Renderer) providerBug(format string, args ...any) error {
	return provider.Errorf(provider.CodeInternal, "provider %s %s; report this to its authors",
		r.Description.Name, fmt.Sprintf(format, args...))
}
