package hostdef

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/provider"
)

var allNodes = inputs.QueryFor(provider.Need{Kind: hostplan.NodeKind, Form: provider.FormMetadata})

// nodeWatches holds the watches that all nodes share. Each starts at its first use,
// and they end with the last policy.
type nodeWatches struct {
	pool   *inputs.Pool
	reader client.Reader
	// storage is a client of the API group of VolumeAttachments.
	storage cache.Getter
	// wake gets the name of a node whose objects have changed, or "" for all.
	wake func(node string)

	mu          sync.Mutex
	perNode     map[inputs.Query]*inputs.Watch
	attachments *attachments
}

func newNodeWatches(
	pool *inputs.Pool, reader client.Reader, storage cache.Getter, wake func(node string),
) *nodeWatches {
	return &nodeWatches{
		pool: pool, reader: reader, storage: storage, wake: wake, perNode: map[inputs.Query]*inputs.Watch{},
	}
}

// Start waits for ctx to end, and then ends the watches.
func (c *nodeWatches) Start(ctx context.Context) error {
	<-ctx.Done()
	c.closeIf(func() bool { return true })
	return nil
}

// closeIf ends the watches if unused says so. None is opened meanwhile.
func (c *nodeWatches) closeIf(unused func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !unused() {
		return
	}
	for _, watch := range c.perNode {
		watch.Close()
	}
	clear(c.perNode)
	if c.attachments != nil {
		c.attachments.stop()
		c.attachments = nil
	}
}

// byNodeName watches a whole kind whose objects are named after nodes, where a watch
// for each name would make thousands.
func (c *nodeWatches) byNodeName(query inputs.Query) *inputs.Watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.perNode[query] == nil {
		c.perNode[query] = c.pool.Open(query, func(key types.NamespacedName) { c.wake(key.Name) })
	}
	return c.perNode[query]
}

func (c *nodeWatches) volumeAttachments(ctx context.Context) (*attachments, error) {
	c.mu.Lock()
	var err error
	if c.attachments == nil {
		c.attachments, err = watchAttachments(c.reader, c.storage, c.wake)
	}
	watched := c.attachments
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return watched, watched.await(ctx)
}

// nodeReader is the [hostplan.World] of one node's reconcile.
type nodeReader struct {
	*inputs.Reader
	nodeWatches *nodeWatches
	node        string
}

func (w nodeReader) Read(ctx context.Context, need provider.Need) ([]*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	objects, err := w.read(ctx, need)
	if errors.Is(err, inputs.ErrKindMissing) {
		return nil, nil
	}
	return objects, err
}

func (w nodeReader) Secret(ctx context.Context, ref provider.SecretRef) (provider.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return w.Reader.Secret(ctx, ref)
}

func (w nodeReader) read(ctx context.Context, need provider.Need) ([]*unstructured.Unstructured, error) {
	if !need.Kind.ClusterScoped || need.Name != w.node {
		return w.Reader.Read(ctx, inputs.QueryFor(need))
	}
	object, err := w.nodeWatches.byNodeName(inputs.QueryFor(provider.Need{Kind: need.Kind, Form: need.Form})).Get(ctx,
		types.NamespacedName{Name: w.node})
	if object == nil {
		return nil, err
	}
	return []*unstructured.Unstructured{object}, nil
}
