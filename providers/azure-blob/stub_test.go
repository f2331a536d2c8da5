package azureblob

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

var testKey = base64.StdEncoding.EncodeToString([]byte("a key that only tests have"))

// stub is a storage account's container API, for what Azurite cannot do: short
// pages, throttling, roles and slow deletion. It has the provider's clock too.
type stub struct {
	*Provider
	url string

	mu         sync.Mutex
	now        time.Time
	containers map[string]map[string]string
	// deleted are the containers that soft delete keeps, if it is on.
	deleted    []deletedContainer
	softDelete bool
	// newest is the last service version that the account knows.
	newest   string
	requests []string
	failures map[string]failure
}

type deletedContainer struct {
	name     string
	metadata map[string]string
	at       time.Time
}

type failure struct {
	status     int
	code       string
	retryAfter string
}

func newStub(t *testing.T) *stub {
	s := &stub{
		Provider: New(), now: time.Now(), containers: map[string]map[string]string{}, failures: map[string]failure{},
	}
	s.newest = "2025-11-05"
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL + "/acct1"
	s.accounts.Now = func() time.Time {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.now
	}
	return s
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := strings.Trim(strings.TrimPrefix(r.URL.Path, "/acct1"), "/")
	verb := strings.TrimSpace(r.Method + " " + r.URL.Query().Get("comp"))
	if strings.Contains(r.URL.Query().Get("include"), "deleted") {
		verb = "GET deleted"
	}
	w.Header().Set("Date", s.now.UTC().Format(http.TimeFormat))
	s.requests = append(s.requests, strings.TrimSpace(verb+" "+name))
	fail := func(f failure) {
		w.Header().Set("x-ms-error-code", f.code)
		w.Header().Set("x-ms-request-id", fmt.Sprint(len(s.requests)))
		w.Header().Set("Retry-After", f.retryAfter)
		w.WriteHeader(f.status)
	}
	metadata, exists := s.containers[name]
	switch f, failing := s.failures[verb]; {
	case failing:
		fail(f)
	case r.Header.Get("x-ms-version") > s.newest:
		fail(failure{status: http.StatusBadRequest, code: "InvalidHeaderValue"})
	case verb == "GET deleted":
		s.listWithDeleted(w, r.URL.Query().Get("prefix"))
	case verb == "GET list":
		s.list(w, r.URL.Query().Get("marker"))
	case verb == "PUT" && exists:
		fail(failure{status: http.StatusConflict, code: "ContainerAlreadyExists"})
	case verb == "PUT":
		s.containers[name] = metadataOf(r.Header)
		w.WriteHeader(http.StatusCreated)
	case !exists:
		fail(failure{status: http.StatusNotFound, code: "ContainerNotFound"})
	case verb == "PUT metadata":
		s.containers[name] = metadataOf(r.Header)
	case verb == "PUT lease":
		w.WriteHeader(http.StatusCreated)
	case verb == "DELETE":
		s.remove(name)
		w.WriteHeader(http.StatusAccepted)
	default:
		for key, value := range metadata {
			w.Header().Set("x-ms-meta-"+key, value)
		}
	}
}

// list answers with one container a page, after an empty first page.
func (s *stub) list(w http.ResponseWriter, marker string) {
	var item, next string
	for _, name := range slices.Sorted(maps.Keys(s.containers)) {
		if name == marker {
			item = containerXML(name, "", s.containers[name])
		} else if name > marker && next == "" {
			next = name
		}
	}
	writeListing(w, item, next)
}

func (s *stub) listWithDeleted(w http.ResponseWriter, prefix string) {
	var items string
	for i, gone := range s.deleted {
		if strings.HasPrefix(gone.name, prefix) {
			items += containerXML(gone.name, fmt.Sprintf("<Deleted>true</Deleted><Version>01D%d</Version>"+
				"<Properties><DeletedTime>%s</DeletedTime></Properties>", i,
				gone.at.UTC().Format(http.TimeFormat)), gone.metadata)
		}
	}
	for name, metadata := range s.containers {
		if strings.HasPrefix(name, prefix) {
			items += containerXML(name, "", metadata)
		}
	}
	writeListing(w, items, "")
}

func containerXML(name, more string, metadata map[string]string) string {
	item := "<Container><Name>" + name + "</Name>" + more + "<Metadata>"
	for key, value := range metadata {
		item += fmt.Sprintf("<%s>%s</%[1]s>", key, value)
	}
	return item + "</Metadata></Container>"
}

func writeListing(w http.ResponseWriter, items, next string) {
	w.Header().Set("Content-Type", "application/xml")
	_, _ = fmt.Fprintf(w,
		"<EnumerationResults><Containers>%s</Containers><NextMarker>%s</NextMarker></EnumerationResults>", items, next)
}

func (s *stub) remove(name string) {
	if s.softDelete {
		s.deleted = append(s.deleted, deletedContainer{name, s.containers[name], s.now})
	}
	delete(s.containers, name)
}

// undelete brings back the container that was deleted last.
func (s *stub) undelete() {
	s.with(func() {
		last := s.deleted[len(s.deleted)-1]
		s.containers[last.name], s.deleted = last.metadata, s.deleted[:len(s.deleted)-1]
	})
}

func metadataOf(header http.Header) map[string]string {
	metadata := map[string]string{}
	for key := range header {
		if name, ok := strings.CutPrefix(strings.ToLower(key), "x-ms-meta-"); ok {
			metadata[name] = header.Get(key)
		}
	}
	return metadata
}

// with runs f while no request is being served.
func (s *stub) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *stub) wait(d time.Duration)        { s.with(func() { s.now = s.now.Add(d) }) }
func (s *stub) fail(verb string, f failure) { s.with(func() { s.failures[verb] = f }) }
func (s *stub) heal()                       { s.with(func() { clear(s.failures) }) }

func (s *stub) put(name string, metadata map[string]string) {
	s.with(func() { s.containers[name] = metadata })
}

func (s *stub) metadata(name string) (metadata map[string]string) {
	s.with(func() { metadata = s.containers[name] })
	return metadata
}

// drain returns the requests since it was last called.
func (s *stub) drain() (requests []string) {
	s.with(func() { requests, s.requests = s.requests, nil })
	return requests
}

func (s *stub) backend(name string) provider.Backend {
	return provider.Backend{
		Name:        name,
		Config:      provider.Config(`{"endpoint":"` + s.url + `"}`),
		Secret:      provider.SecretRef{Namespace: "orlop-system", Name: name},
		Credentials: provider.Credentials{"azurestorageaccountname": "acct1", "azurestorageaccountkey": testKey},
	}
}

func (s *stub) check(t *testing.T, backend provider.Backend) error {
	_, err := s.CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: backend})
	return err
}

func (s *stub) ensure(t *testing.T, volume provider.Volume) provider.VolumeResult {
	t.Helper()
	response, err := s.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
		Backend: s.backend("main"), Volumes: []provider.Volume{volume},
	})
	require.NoError(t, err)
	require.Len(t, response.Results, 1)
	return response.Results[0]
}

func (s *stub) delete(t *testing.T, volume provider.Volume) error {
	_, err := s.DeleteVolume(t.Context(), provider.DeleteVolumeRequest{Backend: s.backend("main"), Volume: volume})
	return err
}

func volumeOf(name, tenant string) provider.Volume {
	return provider.Volume{
		Name: name, Share: provider.Share{Name: "home", PerTenant: tenant != ""}, ShareUID: "uid-1", Tenant: tenant,
	}
}
