package testbed

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: ["system:apiserver", "` + managerUser + `", "` + kubeletUser + `"]}
- {level: Metadata}
`

// Request is one request to the API server, from its audit log.
type Request struct {
	User string
	// Verb is as in RBAC: get, list, watch, create, update, patch, delete and so on.
	Verb string
	// Resource is plural, and empty for discovery and other plain paths.
	Group, Resource, Subresource string
	Namespace, Name              string
	// URI has the query too, which shows selectors and dry runs.
	URI string
	// Code is the answer's HTTP status.
	Code int
}

// IsWrite reports whether the request asks for a change, even as a dry run.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

func (r Request) String() string {
	what := r.URI
	if r.Resource != "" {
		what = path.Join(r.Resource, r.Subresource) + " " + path.Join(r.Namespace, r.Name)
	}
	return fmt.Sprintf("%s %s (%d)", r.Verb, strings.TrimSpace(what), r.Code)
}

// Mark is a position in the audit log. The zero Mark is its start.
type Mark int64

func (c *Cluster) auditPath() string { return filepath.Join(c.Dir, "audit.log") }

// AuditMark returns the present end of the audit log.
func (c *Cluster) AuditMark(t T) Mark {
	t.Helper()
	log, err := os.Open(c.auditPath())
	Must(t, err)
	defer func() { _ = log.Close() }()
	end, err := log.Seek(0, io.SeekEnd)
	Must(t, err)
	// Step back over an event that is half written.
	for last := []byte{0}; end > 0; end-- {
		_, err := log.ReadAt(last, end-1)
		Must(t, err)
		if last[0] == '\n' {
			break
		}
	}
	return Mark(end)
}

// Audit returns the requests that were answered since a mark, but for those of
// the control plane itself. A watch counts when it starts.
func (c *Cluster) Audit(t T, since Mark) []Request {
	t.Helper()
	log, err := os.Open(c.auditPath())
	Must(t, err)
	defer func() { _ = log.Close() }()
	_, err = log.Seek(int64(since), io.SeekStart)
	Must(t, err)

	var requests []Request
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return requests
		}
		Must(t, err)
		var event auditEvent
		Must(t, json.Unmarshal(line, &event))
		if (event.Verb == "watch") == (event.Stage == "ResponseStarted") {
			requests = append(requests, event.request())
		}
	}
}

type auditEvent struct {
	Stage, Verb, RequestURI string
	User                    struct{ Username string }
	ObjectRef               struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus          struct{ Code int }
}

func (e auditEvent) request() Request {
	ref := e.ObjectRef
	return Request{
		User: e.User.Username, Verb: e.Verb, URI: e.RequestURI, Code: e.ResponseStatus.Code,
		Group: ref.APIGroup, Resource: ref.Resource, Subresource: ref.Subresource, Namespace: ref.Namespace,
		Name: ref.Name,
	}
}
