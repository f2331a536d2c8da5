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

// latest returns the newest Completed one of a Schedule's backups that holds the site.
func (f Finder) latest(ctx context.Context, backups []Found, spec v1alpha1.RestoreSpec) (Found, error) {
	var system corev1.Namespace
	if err := f.Objects.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return Found{}, fmt.Errorf("identify the cluster: %w", err)
	}
	slices.SortStableFunc(backups, func(a, b Found) int {
		return cmp.Or(b.Manifest.Started.Compare(a.Manifest.Started.Time), cmp.Compare(b.Folder.Name, a.Folder.Name))
	})
	filter, _ := selection.Compile(spec.Filters, nil) // The spec has been checked.
	chosen, lacking, err := choose(backups, string(system.UID), func(b Found) (inventory, error) {
		return inventoryOf(ctx, b, filter)
	})
	if err != nil {
		return Found{}, err
	}
	passed := map[string][]string{}
	for _, b := range backups {
		if b.Manifest.UID == chosen.Manifest.UID {
			break
		}
		why := cmp.Or(lacking[b.Manifest.Cluster], "made in another cluster, "+b.Manifest.Cluster)
		if b.Manifest.Phase != v1alpha1.PhaseCompleted {
			why = string(b.Manifest.Phase)
		}
		passed[why] = append(passed[why], b.Folder.Name)
	}
	for why, names := range passed {
		chosen.warnf("Backup "+chosen.Folder.Name, "it is taken, and the newer %s passed over: %s",
			status.FirstFew(names, 5), why)
	}
	return chosen, nil
}

// choose picks among the newest Completed backups of each cluster: this one's first, and then the newest. It passes
// over a cluster that began later than another and lacks what that one had, and says so by the cluster's ID.
// backups are newest first.
func choose(backups []Found, self string, read func(Found) (inventory, error)) (Found, map[string]string, error) {
	var newest []Found
	began := map[string]int{}
	for i, b := range backups {
		if cluster := b.Manifest.Cluster; b.Manifest.Phase == v1alpha1.PhaseCompleted {
			if _, seen := began[cluster]; !seen && cluster == self {
				newest = slices.Insert(newest, 0, b)
			} else if !seen {
				newest = append(newest, b)
			}
			began[cluster] = -i
		}
	}
	lacking, held := map[string]string{}, map[string]inventory{}
	for _, candidate := range newest {
		cluster := candidate.Manifest.Cluster
		// Its predecessor is the last to have made a backup, of those that began earlier and were not passed over.
		i := slices.IndexFunc(newest, func(other Found) bool {
			return began[other.Manifest.Cluster] < began[cluster] && lacking[other.Manifest.Cluster] == ""
		})
		if i < 0 {
			return candidate, lacking, nil
		}
		for _, b := range []Found{candidate, newest[i]} {
			if held[b.Manifest.Cluster] == nil {
				var err error
				if held[b.Manifest.Cluster], err = read(b); err != nil {
					return Found{}, nil, fmt.Errorf("compare with backup %s: %w", b.Folder.Name, err)
				}
			}
		}
		lost := held[cluster].lacks(held[newest[i].Manifest.Cluster])
		if len(lost) == 0 {
			return candidate, lacking, nil
		}
		lacking[cluster] = fmt.Sprintf("cluster %s lacked what %s has of %s", cluster, newest[i].Folder.Name,
			status.FirstFew(lost, 3))
	}
	return Found{}, nil, errors.New("no backup is Completed")
}
