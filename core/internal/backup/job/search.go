package job

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
)

// slowStoreGrace is how long the other stores have to answer once one has the backup.
const slowStoreGrace = 5 * time.Second

// searchResult is what was found in one store.
type searchResult struct {
	backend string
	found   []Found
	err     error
}

// searchAll asks all stores at once, so that one that hangs cannot hold up another's answer for long.
func (f Finder) searchAll(ctx context.Context, backends []string, spec v1alpha1.RestoreSpec) []searchResult {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	startGrace := sync.OnceFunc(func() { time.AfterFunc(slowStoreGrace, cancel) })
	results := make([]searchResult, len(backends))
	var asking sync.WaitGroup
	for i, backend := range backends {
		asking.Go(func() {
			var found []Found
			err := panics.Catch(func() (err error) {
				found, err = f.search(ctx, backend, spec)
				return err
			})
			if results[i] = (searchResult{backend, found, err}); len(found) > 0 {
				startGrace()
			}
		})
	}
	asking.Wait()
	return results
}

// checkUnread fails if a store that did not answer is known to hold a newer backup of the Schedule,
// or another cluster's.
func (f Finder) checkUnread(ctx context.Context, unread []searchResult, schedule string, found Found) error {
	if schedule == "" || len(unread) == 0 {
		return nil
	}
	known, err := paging.Items[v1alpha1.Backup](ctx, f.Objects, &v1alpha1.BackupList{},
		client.MatchingLabels{v1alpha1.LabelSchedule: schedule})
	if err != nil {
		return fmt.Errorf("list Backups: %w", err)
	}
	for _, backup := range known {
		i := slices.IndexFunc(unread, func(a searchResult) bool { return a.backend == backup.Spec.Backend })
		switch state := backup.Status; {
		case i < 0 || state.Phase != v1alpha1.PhaseCompleted:
		case state.Cluster != found.Manifest.Cluster:
			return fmt.Errorf("the backup %s of another cluster, which may be the one to take, cannot be read; "+
				"to do without it, name the backend: %w", backup.Name, unread[i].err)
		case found.Manifest.Started.Before(state.StartTimestamp):
			return fmt.Errorf("the newer backup %s cannot be read: %w", backup.Name, unread[i].err)
		}
	}
	return nil
}
