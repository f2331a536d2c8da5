package main

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/s3server"
)

// backupRelease compares a backup and a restore of objects with the release's. Only a
// store on S3 can be encrypted, so for that comparison the release writes to S3 too.
func (b *bench) backupRelease(t testbed.T) {
	count := b.size(5000)
	var s3 *s3server.Server
	if _, err := s3server.Install(); err != nil {
		fmt.Fprintln(os.Stderr, "  encryption is not measured, for want of an S3 server:", err)
	} else {
		s3 = s3server.Start(t)
	}
	type side struct {
		start        func(t testbed.T, provider string, binder bool) *site
		encrypts     bool
		folder, onS3 roundTrips
	}
	release, today := &side{start: newReleasedSite}, &side{start: newSite, encrypts: true}
	sides := []*side{release, today}
	for range b.rounds {
		for _, side := range sides {
			fresh(t, func(t testbed.T) {
				s := newVault(side.start(t, "bucket", false))
				s.fill("shop", count)
				s.backUpAndRestore("shop", "vault", count, &side.folder)
				if s3 != nil {
					s.backUpAndRestore("shop", s.addS3Store(s3, side.encrypts), count, &side.onS3)
				}
			})
		}
		slices.Reverse(sides)
	}
	compare := func(what string, most float64, now, then runs) {
		b.report.add(fmt.Sprintf("%s of %d objects, against the release", what, count),
			now.seconds.median()/then.seconds.median(), most, "x", map[string]samples{
				"now, s": now.seconds, "now, CPU s": now.cpuSeconds,
				"release, s": then.seconds, "release, CPU s": then.cpuSeconds,
			})
	}
	compare("Backup", 1, today.folder.backups, release.folder.backups)
	compare("Restore", 1, today.folder.restores, release.folder.restores)
	if s3 != nil {
		compare("Encrypted backup", 1.2, today.onS3.backups, release.onS3.backups)
		compare("Encrypted restore", 1.2, today.onS3.restores, release.onS3.restores)
	}
}

// addS3Store makes a bucket and its Backend, and returns their name.
func (s *vault) addS3Store(server *s3server.Server, encrypted bool) string {
	name, repository := realnode.Unique("s3"), ""
	ref := fmt.Sprintf("{namespace: %s, name: %s}", e2e.DefaultNamespace, name)
	secret := &corev1.Secret{ObjectMeta: e2e.In(e2e.DefaultNamespace, name), StringData: maps.Clone(server.Credentials)}
	if encrypted {
		secret.StringData["identity"], repository = realnode.NewKey(s.t), "repository: {keySecretRef: "+ref+"}"
	}
	s.Create(secret)
	s.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: %s},
  spec: {provider: bucket, secretRef: %s, config: {url: %q}, %s}}`,
		name, ref, server.CreateBucket(s.t, name), repository))
	backend := &v1alpha1.Backend{ObjectMeta: e2e.Named(name)}
	s.WaitReady(backend)
	require.Equal(s.t, encrypted, backend.Spec.Repository != nil)
	return name
}
