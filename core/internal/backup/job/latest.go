package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// unreadable is the phase of a backup whose manifest is damaged or refused.
const unreadable v1alpha1.Phase = "unreadable"

// scheduledIn returns all of a Schedule's backups in a store, if one of them is Completed.
func scheduledIn(ctx context.Context, store archive.Store, schedule string) (found []Found, failure error) {
	results, err := store.Manifests(ctx, schedule+"-", func(err error) bool {
		_, refused := refusal(err)
		return !refused && !errors.Is(err, archive.ErrDamaged)
	})
	if err != nil {
		return nil, err
	}
	for _, result := range results {
		name, manifest := result.Folder.Name, result.Manifest
		if result.Err != nil {
			// Without a time in its name, it counts as old.
			started, _ := time.Parse("20060102150405", strings.TrimPrefix(name, schedule+"-"))
			manifest = &archive.Manifest{Phase: unreadable, Started: metav1.NewTime(started)}
			failure = fmt.Errorf("backup %s: %w", name, result.Err)
		} else if manifest.Schedule != schedule {
			continue
		}
		found = append(found, Found{Folder: result.Folder, Manifest: manifest})
	}
	if slices.ContainsFunc(found, func(b Found) bool { return b.Manifest.Phase == v1alpha1.PhaseCompleted }) {
		return found, nil
	}
	return nil, failure
}

// latest returns the backup of a Schedule to restore, with warnings that name the newer ones that it passed over.
func (f Finder) latest(ctx context.Context, backups []Found, spec v1alpha1.RestoreSpec) (Found, error) {
	var system corev1.Namespace
	if err := f.Objects.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return Found{}, fmt.Errorf("identify the cluster: %w", err)
	}
	slices.SortStableFunc(backups, func(a, b Found) int {
		return cmp.Or(b.Manifest.Started.Compare(a.Manifest.Started.Time), cmp.Compare(b.Folder.Name, a.Folder.Name))
	})
	filter, _ := selection.Compile(spec.Filters, nil) // The spec has been checked.
	chosen, skipReasons, err := choose(backups, string(system.UID), func(b Found) (inventory, error) {
		return inventoryOf(ctx, b, filter)
	})
	if err != nil {
		return Found{}, err
	}
	skippedByReason := map[string][]string{}
	for _, b := range backups {
		if b.Manifest.UID == chosen.Manifest.UID {
			break
		}
		why := cmp.Or(skipReasons[b.Manifest.Cluster], "made in another cluster, "+b.Manifest.Cluster)
		if b.Manifest.Phase != v1alpha1.PhaseCompleted {
			why = string(b.Manifest.Phase)
		}
		skippedByReason[why] = append(skippedByReason[why], b.Folder.Name)
	}
	for why, names := range skippedByReason {
		chosen.warnf("Backup "+chosen.Folder.Name, "it is taken, and the newer %s passed over: %s",
			status.FirstFew(names, 5), why)
	}
	return chosen, nil
}

// choose picks the newest Completed backup of one cluster, trying this cluster first. It passes over a cluster that
// lacks much of what its predecessor had, such as a new one that has yet to be restored, and returns the reason by
// the cluster's ID. backups are newest first.
func choose(backups []Found, self string, read func(Found) (inventory, error)) (Found, map[string]string, error) {
	// candidates has one backup for each cluster. oldestIndex is where a cluster's first Completed
	// backup is in backups, so the cluster with the higher index began to back up earlier.
	var candidates []Found
	oldestIndex := map[string]int{}
	for i, b := range backups {
		if cluster := b.Manifest.Cluster; b.Manifest.Phase == v1alpha1.PhaseCompleted {
			if _, seen := oldestIndex[cluster]; !seen && cluster == self {
				candidates = slices.Insert(candidates, 0, b)
			} else if !seen {
				candidates = append(candidates, b)
			}
			oldestIndex[cluster] = i
		}
	}
	skipReasons, inventories := map[string]string{}, map[string]inventory{}
	for _, candidate := range candidates {
		cluster := candidate.Manifest.Cluster
		// The predecessor is the first candidate whose cluster began earlier and was not passed over.
		i := slices.IndexFunc(candidates, func(other Found) bool {
			otherCluster := other.Manifest.Cluster
			return oldestIndex[otherCluster] > oldestIndex[cluster] && skipReasons[otherCluster] == ""
		})
		if i < 0 {
			return candidate, skipReasons, nil
		}
		predecessor := candidates[i]
		for _, b := range []Found{candidate, predecessor} {
			if inventories[b.Manifest.Cluster] == nil {
				var err error
				if inventories[b.Manifest.Cluster], err = read(b); err != nil {
					return Found{}, nil, fmt.Errorf("compare with backup %s: %w", b.Folder.Name, err)
				}
			}
		}
		lost := inventories[cluster].lacks(inventories[predecessor.Manifest.Cluster])
		if len(lost) == 0 {
			return candidate, skipReasons, nil
		}
		skipReasons[cluster] = fmt.Sprintf("cluster %s lacked what %s has of %s", cluster, predecessor.Folder.Name,
			status.FirstFew(lost, 3))
	}
	return Found{}, nil, errors.New("no backup is Completed")
}
