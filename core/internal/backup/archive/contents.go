package archive

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// Contents is a verified tarball. Its objects lie in a temporary file, so that
// they can be read in any order without being held in memory.
type Contents struct {
	// Resources are the kinds that have objects.
	Resources []*kube.Resource
	file      *os.File
	spans     map[kube.Key]span
	keys      map[string][]kube.Key
}

type span struct {
	resource *kube.Resource
	offset   int64
	size     int
}

// Unpack reads and checks the whole tarball. The caller closes the result.
func (f Folder) Unpack(ctx context.Context, m *Manifest) (*Contents, error) {
	file, err := os.CreateTemp("", "orlop-restore-")
	if err != nil {
		return nil, fmt.Errorf("unpack the backup: %w", err)
	}
	// It holds Secrets. Without a name nobody else can open it, and no crash leaves it behind.
	_ = os.Remove(file.Name()) // Windows refuses; Close tries again.
	c := &Contents{file: file, spans: map[kube.Key]span{}, keys: map[string][]kube.Key{}}
	buffered := bufio.NewWriterSize(file, bufferBytes)
	var offset int64
	err = f.scan(ctx, m, func(o kube.Object) error {
		key := o.Key()
		if c.keys[key.Resource] == nil {
			c.Resources = append(c.Resources, o.Resource)
		}
		c.keys[key.Resource] = append(c.keys[key.Resource], key)
		c.spans[key] = span{resource: o.Resource, offset: offset, size: len(o.JSON)}
		offset += int64(len(o.JSON))
		_, err := buffered.WriteString(o.JSON)
		return err
	})
	if err = cmp.Or(err, buffered.Flush()); err != nil {
		c.Close()
		return nil, err
	}
	slices.SortFunc(c.Resources, func(a, b *kube.Resource) int { return cmp.Compare(a.ID, b.ID) })
	return c, nil
}

// Close frees the temporary file.
func (c *Contents) Close() {
	_ = c.file.Close()
	_ = os.Remove(c.file.Name())
}

// Namespaces returns those that the backup holds, or holds objects of.
func (c *Contents) Namespaces() sets.Set[string] {
	namespaces := sets.New[string]()
	for key := range c.spans {
		if key.Resource == kube.Namespaces {
			namespaces.Insert(key.Name)
		} else if key.Namespace != "" {
			namespaces.Insert(key.Namespace)
		}
	}
	return namespaces
}

// Get reads an object.
func (c *Contents) Get(key kube.Key) (kube.Object, error) {
	s, ok := c.spans[key]
	if !ok {
		return kube.Object{}, errors.New("the backup does not hold " + path(key, ""))
	}
	data := make([]byte, s.size)
	if _, err := c.file.ReadAt(data, s.offset); err != nil {
		return kube.Object{}, fmt.Errorf("read the unpacked backup: %w", err)
	}
	// Nothing else has data, so the string needs no copy.
	return kube.Parse(s.resource, unsafe.String(unsafe.SliceData(data), len(data))), nil
}

// List visits the objects of a kind.
func (c *Contents) List(ctx context.Context, r *kube.Resource, query kube.Query, visit func(kube.Object) error) error {
	for _, key := range c.keys[r.ID] {
		if query.Namespace != "" && query.Namespace != key.Namespace {
			continue
		}
		o, err := c.Get(key)
		if err != nil {
			return err
		}
		if err := cmp.Or(visit(o), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
