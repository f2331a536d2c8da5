package archive

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/provider"
)

const repositoryRoot = "restic/"

var (
	snapshotID     = regexp.MustCompile(`^[0-9a-f]{64}$`)
	repositoryName = regexp.MustCompile(`^` + repositoryRoot + `[-a-z0-9./]+$`)
	unsafeInName   = regexp.MustCompile(`[^a-z0-9]+`)
)

func validRepository(name string) bool { return repositoryName.MatchString(name) && fs.ValidPath(name) }

// writerFolder differs for each cluster and instance, so that no two add to one repository.
func writerFolder(cluster string, instance apply.Instance) string {
	return repositoryRoot + strings.TrimSuffix(cluster+"."+string(instance), ".")
}

// ShareRepository names the repository of a Share's volume, or of a folder in it.
func ShareRepository(cluster string, instance apply.Instance, account, volume, folder string) string {
	readable := unsafeInName.ReplaceAllString(strings.ToLower(volume+" "+folder), "-")
	hash := apply.Hash(fmt.Appendf(nil, "%q %q %q", account, volume, folder))[:12]
	readable = strings.Trim(readable[:min(len(readable), 100)], "-")
	return writerFolder(cluster, instance) + "/shares/" + readable + "-" + hash
}

// ClaimRepository names the repository of any other claim.
func ClaimRepository(cluster string, instance apply.Instance, namespace, claim string) string {
	return writerFolder(cluster, instance) + "/claims/" + namespace + "/" + claim
}

// WrittenBy reports whether it is that cluster's instance which adds to a repository.
func WrittenBy(repository, cluster string, instance apply.Instance) bool {
	return strings.HasPrefix(repository, writerFolder(cluster, instance)+"/")
}

// RepositoryState is what a listing shows of a restic repository.
type RepositoryState struct{ Exists, Locked bool }

// Inspect looks at a repository.
func (s Store) Inspect(ctx context.Context, repository string) (state RepositoryState, err error) {
	config, err := s.keys(ctx, repository, "config")
	if err != nil {
		return state, err
	}
	locks, err := s.keys(ctx, repository, "locks/")
	return RepositoryState{Exists: len(config) > 0, Locked: len(locks) > 0}, err
}

// ClearUnfinished removes what `restic init` left when it was cut off, which would fail the next one.
// The repository has no config.
func (s Store) ClearUnfinished(ctx context.Context, repository string) error {
	keys, err := s.keys(ctx, repository, "")
	if err != nil {
		return err
	}
	if slices.ContainsFunc(keys, func(key string) bool { return !strings.HasPrefix(key, repository+"/keys/") }) {
		return damagedf("the repository %s has data and no config; put that file back, or erase the rest too",
			repository)
	}
	for _, key := range keys {
		if _, err := s.Files.DeleteFile(ctx, provider.DeleteFileRequest{Backend: s.Backend, Key: key}); err != nil {
			return fmt.Errorf("delete %s: %w", key, err)
		}
	}
	return nil
}

// CheckSnapshot fails unless the store has a restic snapshot.
func (s Store) CheckSnapshot(ctx context.Context, snapshot v1alpha1.ResticSnapshot) error {
	keys, err := s.keys(ctx, snapshot.Repository, "snapshots/"+snapshot.ID)
	if err == nil && (len(keys) == 0 || !snapshotID.MatchString(snapshot.ID)) {
		return damagedf("the repository %s lacks the snapshot %.8s, or has been erased",
			snapshot.Repository, snapshot.ID)
	}
	return err
}

func (s Store) keys(ctx context.Context, repository, prefix string) (keys []string, err error) {
	if !validRepository(repository) {
		return nil, provider.Errorf(provider.CodeInvalid, "%q is not the name of a repository", repository)
	}
	listed, err := s.Files.ListFiles(ctx, provider.ListFilesRequest{
		Backend: s.Backend, Prefix: repository + "/" + prefix,
	})
	if err != nil {
		return nil, fmt.Errorf("list %s in Backend %s: %w", repository, s.Backend.Name, err)
	}
	for _, file := range listed.Files {
		keys = append(keys, file.Key)
	}
	return keys, nil
}
