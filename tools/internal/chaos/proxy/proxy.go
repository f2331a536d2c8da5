// Package proxy stands between Orlop and a server on loopback, to see each
// request and to make it slow, fail, or lose its answer.
package proxy

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Options describe a proxy.
type Options struct {
	// Target is the server's URL, and Transport reaches it.
	Target    string
	Transport http.RoundTripper
	// TLS, if set, serves HTTP/2.
	TLS *tls.Config
	// Admit names a request's client. It may change the request.
	Admit func(*http.Request) (client string)
	// Arrived sees each request before any fault does, and Answered each answer
	// of the server's before the client does. Either may be nil.
	Arrived  func(Request)
	Answered func(request Request, status int)
}

// Proxy is a running proxy.
type Proxy struct {
	URL string
	Faults
	Watches

	options Options
	forward *httputil.ReverseProxy
}

// Start starts a proxy that runs until t ends.
func Start(t testbed.T, options Options) *Proxy {
	t.Helper()
	target, err := url.Parse(options.Target)
	testbed.Must(t, err)
	silent := log.New(io.Discard, "", 0) // Faults break connections on purpose.
	p := &Proxy{options: options, forward: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host // An S3 request's signature covers it.
		},
		Transport: options.Transport, FlushInterval: -1, ErrorLog: silent,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.Config.ErrorLog = silent
	if options.TLS == nil {
		server.Start()
	} else {
		server.TLS, server.EnableHTTP2 = options.TLS, true
		server.StartTLS()
	}
	t.Cleanup(func() { _ = server.Config.Close() })
	p.URL = server.URL
	return p
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request := Request{
		Client: p.options.Admit(r), Method: r.Method, Path: r.URL.Path,
		Write: r.Method != http.MethodGet && r.Method != http.MethodHead, Watch: r.URL.Query().Get("watch") == "true",
	}
	if p.options.Arrived != nil {
		p.options.Arrived(request)
	}
	effect := p.On(request)
	select {
	case <-time.After(effect.Delay):
	case <-r.Context().Done():
		return
	}
	switch {
	case effect.fails() && (!effect.AfterRun || request.Watch):
		fail(w, effect)
	case request.Watch:
		ctx, cut := context.WithCancel(r.Context())
		defer cut()
		stream := p.open(ctx, w, request, cut)
		defer p.close(stream)
		p.forward.ServeHTTP(stream, r.WithContext(ctx))
	default:
		p.relay(w, r, request, effect)
	}
}

func (p *Proxy) relay(w http.ResponseWriter, r *http.Request, request Request, effect Effect) {
	answer := httptest.NewRecorder()
	// A server goes on with a request whose client has left. A context that
	// cannot end would have the reverse proxy look for one itself.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), testbed.Patience)
	defer cancel()
	p.forward.ServeHTTP(answer, r.WithContext(ctx))
	if p.options.Answered != nil {
		p.options.Answered(request, answer.Code)
	}
	if effect.Then != nil {
		effect.Then()
	}
	if effect.fails() {
		fail(w, effect)
		return
	}
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // The client may have gone.
}

func fail(w http.ResponseWriter, effect Effect) {
	if effect.Drop {
		panic(http.ErrAbortHandler)
	}
	if effect.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, "an injected fault", effect.Status)
}
