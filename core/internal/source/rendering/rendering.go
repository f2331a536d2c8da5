// Package rendering takes the first two steps for a source: it reads the inputs
// that the provider asks for, and checks what the provider decides. The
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

// Renderer is a provider, with the bounds that it is held to.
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
	return r.converse(ctx, source, world, provider.RenderRequest{Deleting: source.GetDeletionTimestamp() != nil})
}

// Report returns the objects, of those kinds, that tell others of source's status.
func (r Renderer) Report(
	ctx context.Context, source *unstructured.Unstructured, kinds []provider.Kind, world World,
) ([]Object, error) {
	r.Description.Reads, r.Description.Writes = slices.Concat(r.Description.Reads, r.Description.Writes), kinds
	result, err := r.converse(ctx, source, world, provider.RenderRequest{Reporting: true})
	for _, object := range result.Objects {
		if !object.Stated() || object.Ownership == provider.OwnershipShared {
			return nil, r.faultf("returned the report %s as shared, linked, kept or absent", object.Ref())
		}
	}
	return result.Objects, err
}

func (r Renderer) converse(
	ctx context.Context, source *unstructured.Unstructured, world World, request provider.RenderRequest,
) (Result, error) {
	encoded, err := Encode(source, provider.FormWhole)
	if err != nil {
		return Result{}, err
	}
	c := conversation{Renderer: r, source: source, world: world, request: request}
	c.request.Source = encoded
	for range maxCalls {
		response, err := r.Provider.Render(ctx, c.request)
		if err != nil {
			return Result{}, err
		}
		answered, err := c.answer(ctx, response)
		if err != nil {
			return Result{}, err
		}
		if !answered {
			return c.check(response)
		}
	}
	return Result{}, r.faultf("still asks for more inputs after %d calls", maxCalls)
}

// conversation is the calls for one source.
type conversation struct {
	Renderer
	source  *unstructured.Unstructured
	world   World
	request provider.RenderRequest
	// secret holds the certificate, once one was asked for.
	secret *unstructured.Unstructured
}

// answer adds what response asks for to the request, and reports whether there
// was anything to add.
func (c *conversation) answer(ctx context.Context, response provider.RenderResponse) (bool, error) {
	answered := false
	for _, need := range response.Needs {
		if slices.ContainsFunc(c.request.Inputs, func(input provider.Input) bool { return input.Need == need }) {
			continue
		}
		if err := c.checkNeed(need); err != nil {
			return false, err
		}
		input, err := c.world.Read(ctx, need)
		if err != nil {
			return false, err
		}
		input.Need = need
		c.request.Inputs, answered = append(c.request.Inputs, input), true
	}
	// An input may yet show that no certificate is wanted.
	if answered || response.Certificate == nil || c.request.Certificate != nil {
		return answered, nil
	}
	return true, c.answerCertificate(ctx, *response.Certificate)
}

// faultf blames the provider, so that nobody looks for the cause in their source.
func (r Renderer) faultf(format string, args ...any) error {
	return provider.Errorf(provider.CodeInternal, "provider %s %s; report this to its authors",
		r.Description.Name, fmt.Sprintf(format, args...))
}
