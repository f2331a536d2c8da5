package arraysim

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const jsonType = "application/json; charset=UTF-8"

type request struct {
	Call
	v1 bool
	// routed says that the path is under a root that this array serves.
	routed bool
	method string
	header http.Header
}

type reply struct {
	status      int
	contentType string
	body        []byte
}

func (a *Array) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := a.route(r, string(body))
	if !a.admit(req.Call) {
		a.send(w, a.refusal(http.StatusTooManyRequests))
		return
	}

	fault := a.faultFor(req.Call)
	var answer reply
	if failing := fault.Drop || fault.Status != 0; !failing || fault.AfterRun {
		answer = a.runInTurn(r.Context(), req, fault.Delay)
		if fault.Then != nil {
			fault.Then()
		}
	} else {
		pause(r.Context(), fault.Delay)
	}
	if fault.Drop {
		panic(http.ErrAbortHandler)
	}
	if fault.Status != 0 {
		answer = a.refusal(fault.Status)
	}
	a.send(w, answer)
}

func (a *Array) route(r *http.Request, body string) request {
	req := request{method: r.Method, header: r.Header}
	path, underRest := strings.CutPrefix(r.URL.EscapedPath(), "/rest/")
	path, req.v1 = strings.CutPrefix(path, "v1/")
	command, escaped, _ := strings.Cut(path, "/")
	object, err := url.PathUnescape(escaped)
	req.Call = Call{Command: command, Object: object, Body: body}
	servesV1 := a.since(8, 4, 2) && !a.has(NoV1Root)
	req.routed = underRest && (servesV1 || !req.v1) && err == nil && !strings.ContainsAny(escaped, "/:")
	return req
}

// admit counts a call, and reports whether it is within the limits.
func (a *Array) admit(call Call) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = append(a.calls, call)
	count, recent, limit := &a.stats.Commands, &a.meter.commands, a.options.Limits.CommandsPerSecond
	if call.Command == loginCommand {
		count, recent, limit = &a.stats.Logins, &a.meter.logins, a.options.Limits.LoginsPerSecond
	}
	*count++
	if call.IsWrite() {
		a.stats.Writes++
	}
	if !recent.admit(limit) {
		a.stats.Violations++
		return false
	}
	return true
}

// runInTurn runs a command even if its client has given up, as an array would.
func (a *Array) runInTurn(ctx context.Context, req request, delay time.Duration) reply {
	if !a.has(ConcurrentCommands) {
		a.running.Lock()
		defer a.running.Unlock()
	}
	pause(ctx, delay)

	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case !req.routed:
		return a.refusal(http.StatusNotFound)
	case req.method != http.MethodPost:
		a.stats.Malformed++
		return a.refusal(http.StatusMethodNotAllowed)
	case req.Command == loginCommand:
		return a.login(req)
	}
	if status := a.checkToken(req.header.Get("X-Auth-Token")); status != 0 {
		return a.refusal(status)
	}
	if media, _, _ := mime.ParseMediaType(req.header.Get("Content-Type")); media != "application/json" {
		return a.malformed("Content-Type must be application/json")
	}
	return a.run(req)
}

func pause(ctx context.Context, delay time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
}

func (a *Array) send(w http.ResponseWriter, answer reply) {
	if answer.contentType != "" {
		w.Header().Set("Content-Type", answer.contentType)
	}
	if answer.status == http.StatusTooManyRequests && a.has(SendsRetryAfter) {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body)
}

func jsonReply(status int, value any) reply {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return reply{status: status, contentType: jsonType, body: body}
}

// refusal is an answer that did not come from the CLI.
func (a *Array) refusal(status int) reply {
	if a.has(HTMLErrors) {
		page := fmt.Appendf(nil, "<html><body><h1>%d %s</h1></body></html>", status, http.StatusText(status))
		return reply{status: status, contentType: "text/html", body: page}
	}
	return jsonReply(status, http.StatusText(status))
}

func (a *Array) malformed(why string) reply {
	a.stats.Malformed++
	if a.has(MalformedIs500) {
		return jsonReply(http.StatusInternalServerError, why)
	}
	return jsonReply(http.StatusBadRequest, why)
}
