package job

import (
	"context"
	"maps"
	"slices"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
)

// emptyTar is the size of a copy that has no files.
const emptyTar = 1024

// inventory counts what a backup has in each namespace, apart from what Kubernetes makes by itself.
type inventory map[string]namespaceInventory

type namespaceInventory struct {
	objects, volumes int
	// restored says that a restore made some of it.
	restored bool
}

func inventoryOf(ctx context.Context, backup Found, filter *selection.Filter) (inventory, error) {
	contents, err := backup.Folder.Unpack(ctx, backup.Manifest)
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	counts := inventory{}
	for _, kind := range contents.Resources {
		err := contents.List(ctx, kind, kube.Query{}, func(o kube.Object) error {
			automatic := kind.ID == kube.ServiceAccounts && o.Name == "default" || o.Controller("uid") != "" ||
				rewrite.Transient(o) || rewrite.Infrastructure(o)
			if kind.Namespaced && filter.CoversNamespace(o.Namespace) && !automatic {
				h := counts[o.Namespace]
				h.objects++
				h.restored = h.restored || o.Annotation(v1alpha1.AnnotationRestoreUID) != ""
				counts[o.Namespace] = h
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, volume := range backup.Manifest.Volumes {
		empty := volume.File != nil && volume.File.ExpandedSize <= emptyTar ||
			volume.Restic != nil && volume.Restic.Files == 0
		if filter.CoversNamespace(volume.Namespace) && !empty {
			h := counts[volume.Namespace]
			h.volumes++
			counts[volume.Namespace] = h
		}
	}
	return counts, nil
}

// lacks returns the namespaces in which h has at most half of what an earlier cluster had. It returns none once
// most namespaces have been restored, since what is missing then was deleted on purpose.
func (h inventory) lacks(earlier inventory) (lost []string) {
	restored := 0
	for _, namespace := range slices.Sorted(maps.Keys(earlier)) {
		now, then := h[namespace], earlier[namespace]
		if now.restored {
			restored++
		} else if then.objects > 0 && 2*now.objects <= then.objects ||
			then.volumes > 0 && 2*now.volumes <= then.volumes {
			lost = append(lost, namespace)
		}
	}
	if 2*restored > len(earlier) {
		return nil
	}
	return lost
}
