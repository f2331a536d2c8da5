package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/orlop-storage/orlop/core/internal/backup/panics"
)

// Pages are sized in bytes, as far as the last page predicts the next, so that
// memory depends neither on the number of objects nor on their size.
const (
	pageBytes      = 4 << 20
	firstPageItems = 25
	maxPageItems   = 500
)

type page struct {
	items     []string
	bytes     int
	next      string
	remaining int64
	err       error
}

// List visits objects page by page. The next page is fetched meanwhile.
//
// It does not use client-go's pager, which decodes every object, sizes pages by
// count, and after an expired token either fails or lists everything at once.
func (c *Cluster) List(ctx context.Context, r *Resource, query Query, visit func(Object) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pages := make(chan page)
	var fetchErr error
	go func() {
		defer close(pages)
		fetchErr = panics.Catch(func() error { return c.fetchPages(ctx, r, query, pages) })
	}()
	for p := range pages {
		if query.Expect != nil {
			query.Expect(int64(len(p.items)) + p.remaining)
		}
		for _, item := range p.items {
			if err := visit(Parse(r, item)); err != nil {
				return err
			}
		}
	}
	return cmp.Or(fetchErr, ctx.Err())
}

func (c *Cluster) fetchPages(ctx context.Context, r *Resource, query Query, pages chan<- page) error {
	limit, token := firstPageItems, ""
	for {
		p := c.fetchPage(ctx, r, query, limit, token)
		// When a token expires, the server offers a new one that resumes at the same key.
		if expired, ok := errors.AsType[*apierrors.StatusError](p.err); ok && expired.ErrStatus.Continue != "" {
			p = c.fetchPage(ctx, r, query, limit, expired.ErrStatus.Continue)
		}
		if p.err != nil {
			return p.err
		}
		select {
		case pages <- p:
		case <-ctx.Done():
			return ctx.Err()
		}
		if p.next == "" {
			return nil
		}
		token = p.next
		limit = max(1, min(len(p.items)*pageBytes/p.bytes, 8*limit, maxPageItems))
	}
}

func (c *Cluster) fetchPage(ctx context.Context, r *Resource, query Query, limit int, token string) page {
	request := c.request(http.MethodGet, r, query.Namespace).Param("limit", strconv.Itoa(limit))
	if token != "" {
		request.Param("continue", token)
	}
	if query.Labels != "" {
		request.Param("labelSelector", query.Labels)
	}
	stream, err := request.Stream(ctx)
	if err != nil {
		return page{err: err}
	}
	defer stream.Close()
	var body strings.Builder
	if token != "" {
		body.Grow(pageBytes + pageBytes/8)
	}
	if _, err := io.Copy(&body, stream); err != nil {
		return page{err: fmt.Errorf("list %s: %w", r.ID, err)}
	}
	return splitPage(r, body.String())
}

func splitPage(r *Resource, body string) page {
	p := page{bytes: len(body)}
	// The server streams lists, so one that fails halfway still says 200.
	listed, end := false, 0
	gjson.Parse(body).ForEach(func(key, value gjson.Result) bool {
		end = value.Index + len(value.Raw)
		switch key.Str {
		case "metadata":
			p.next, p.remaining = strings.Clone(value.Get("continue").Str), value.Get("remainingItemCount").Int()
		case "items":
			listed = true
			if value.IsArray() {
				value.ForEach(func(_, item gjson.Result) bool {
					p.items = append(p.items, item.Raw)
					return true
				})
			}
		}
		return true
	})
	if !listed || strings.TrimSpace(body[min(end, len(body)):]) != "}" {
		p.err = fmt.Errorf("list %s: the API server's answer is cut short", r.ID)
	}
	return p
}
