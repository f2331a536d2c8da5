// Package backup is a client that creates, follows, inspects, fetches and
// deletes backups. The controllers do the work; what reads a store does so from
// this process, with the caller's rights.
package backup

import (
	"context"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/provider"
)

const followInterval = 250 * time.Millisecond

// Options may be left zero.
type Options struct {
	// Instance is the name of the Orlop instance, or empty for the default one.
	Instance string
	// Providers are needed only to read a store. They get their settings from the
	// environment, unless [controller.Setup] has given them theirs.
	Providers []provider.Provider
}

// Client works with the backups of one cluster.
type Client struct {
	config    *rest.Config
	objects   client.Client
	instance  apply.Instance
	providers *catalog.Catalog
}

// New returns a client that acts with the rights of config.
func New(ctx context.Context, config *rest.Config, options Options) (*Client, error) {
	scheme, err := hub.NewScheme()
	if err != nil {
		return nil, err
	}
	c := &Client{config: config, instance: apply.Instance(options.Instance)}
	if c.objects, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	c.providers, err = catalog.New(ctx, options.Providers, catalog.Environment{
		Namespace: controller.DefaultNamespace, LookupEnv: os.LookupEnv, Borrowing: true,
	})
	return c, err
}

func (c *Client) open(ctx context.Context, name string) (archive.Store, error) {
	var backend v1alpha1.Backend
	if err := c.objects.Get(ctx, client.ObjectKey{Name: name}, &backend); err != nil {
		return archive.Store{}, err
	}
	entry, err := c.providers.Get(backend.Spec.Provider)
	if err != nil {
		return archive.Store{}, err
	}
	store := archive.Store{Backend: backends.Describe(&backend), ReadOnly: backend.Spec.ReadOnly}
	if store.Files, err = entry.Archives(); err != nil {
		return store, err
	}
	read := func(ref provider.SecretRef) (provider.Credentials, error) { return c.readSecret(ctx, ref) }
	if ref := backend.Spec.SecretRef; ref != nil {
		if store.Backend.Credentials, err = read(provider.SecretRef(*ref)); err != nil {
			return store, fmt.Errorf("read the credentials of Backend %s: %w", name, err)
		}
	}
	store.Repository = backends.OpenRepository(ctx, entry, store.Backend, backend.Spec.Repository, read)
	return store, nil
}

func (c *Client) readSecret(ctx context.Context, ref provider.SecretRef) (provider.Credentials, error) {
	var secret corev1.Secret
	if err := c.objects.Get(ctx, client.ObjectKey(ref), &secret); err != nil {
		return nil, err
	}
	values := provider.Credentials{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values, nil
}

func (c *Client) find(ctx context.Context, spec v1alpha1.RestoreSpec) (job.Found, error) {
	return job.Finder{Objects: c.objects, Instance: c.instance, Providers: c.providers, Open: c.open}.Find(ctx, spec)
}

// follow reads object again and again, until it has ended.
func (c *Client) follow(ctx context.Context, object client.Object, ended func(err error) (bool, error)) error {
	for key := client.ObjectKeyFromObject(object); ; {
		if done, err := ended(c.objects.Get(ctx, key, object)); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}
