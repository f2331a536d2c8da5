package archive

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// Verify reads a whole backup, and fails as a restore would.
func (f Folder) Verify(ctx context.Context, m *Manifest) error {
	if err := f.scan(ctx, m, func(kube.Object) error { return nil }); err != nil {
		return err
	}
	for _, file := range m.Files()[1:] {
		if err := f.VerifyVolume(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// scan visits each object of the tarball. What it has visited may be trusted
// only once it returns nil.
func (f Folder) scan(ctx context.Context, m *Manifest, visit func(kube.Object) error) error {
	if err := f.Opens(m); err != nil {
		return err
	}
	s := scanner{
		resources: map[string]*kube.Resource{}, counts: map[string]int64{}, seen: sets.New[kube.Key](), visit: visit,
	}
	err := f.read(ctx, m.Objects, func(plain io.Reader) error { return eachEntry(m.Objects.Name, plain, s.entry) })
	if err == nil && !maps.Equal(s.counts, m.Resources) {
		return damagedf("%s does not hold the objects that the manifest counts", m.Objects.Name)
	}
	return err
}

func eachEntry(file string, plain io.Reader, visit func(*tar.Header, io.Reader) error) error {
	entries := tar.NewReader(plain)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damagedf("%s: %v", file, err)
		}
		if escapes(header.Name) {
			return damagedf("%s: the path %q leaves the archive", file, header.Name)
		}
		if err := visit(header, entries); err != nil {
			return err
		}
	}
}

func escapes(name string) bool {
	return name == "" || strings.HasPrefix(name, "/") || strings.Contains("/"+name+"/", "/../")
}

type scanner struct {
	resources map[string]*kube.Resource
	counts    map[string]int64
	seen      sets.Set[kube.Key]
	visit     func(kube.Object) error
	last      kube.Object
	buffer    [32 << 10]byte
}

func (s *scanner) entry(header *tar.Header, body io.Reader) error {
	switch {
	case header.Typeflag == tar.TypeLink && s.last.Resource != nil &&
		header.Name == versionedPath(s.last) && header.Linkname == path(s.last.Key(), ""):
		return nil
	case header.Typeflag != tar.TypeReg:
		return damagedf("the entry %q is not a plain file", header.Name)
	case header.Size > MaxObjectBytes:
		return damagedf("the entry %q has %d bytes, past the limit of %d", header.Name, header.Size, MaxObjectBytes)
	case header.Name == versionEntry:
		return nil
	}
	var data strings.Builder
	data.Grow(int(header.Size))
	if _, err := io.CopyBuffer(&data, body, s.buffer[:]); err != nil {
		return damagedf("the entry %q: %v", header.Name, err)
	}
	o, err := s.parse(header.Name, data.String())
	if err != nil {
		return damagedf("the entry %q: %v", header.Name, err)
	}
	if s.seen.Has(o.Key()) {
		return damagedf("it holds %s twice", o)
	}
	s.seen.Insert(o.Key())
	s.last = o
	s.counts[o.Resource.ID]++
	return s.visit(o)
}

// parse makes sure that an object is what its path says, since filters go by the path.
func (s *scanner) parse(name, text string) (kube.Object, error) {
	key, ok := parsePath(name)
	if !ok {
		return kube.Object{}, errors.New("its path is not an object's")
	}
	if !validJSON(text) {
		return kube.Object{}, errors.New("it is not JSON")
	}
	apiVersion, kind := kube.Object{JSON: text}.Type()
	resource := s.resources[key.Resource]
	if resource == nil {
		version := schema.FromAPIVersionAndKind(apiVersion, kind).Version
		if kind == "" || len(validation.IsDNS1123Label(version)) > 0 ||
			len(validation.IsDNS1123Subdomain(key.Resource)) > 0 {
			return kube.Object{}, errors.New("it has no valid apiVersion and kind")
		}
		resource = &kube.Resource{ID: key.Resource, Version: version, Kind: kind, Namespaced: key.Namespace != ""}
		s.resources[key.Resource] = resource
	}
	o := kube.Parse(resource, text)
	if o.Key() != key || apiVersion != resource.APIVersion() || kind != resource.Kind {
		return o, fmt.Errorf("it holds another object, the %s %q of %s", kind, o.Name, apiVersion)
	}
	return o, nil
}

// validJSON prefers gjson's check, which is several times faster. That one
// recurses without a limit, so it gets only what cannot be deep.
func validJSON(text string) bool {
	const shallow = 10_000
	if strings.Count(text, "[")+strings.Count(text, "{") < shallow {
		return gjson.Valid(text)
	}
	return json.Valid([]byte(text))
}
