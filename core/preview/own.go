package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/manifest"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

func isOwnKind(kind schema.GroupKind) bool { return kind.Group == v1alpha1.GroupVersion.Group }

// ownKinds returns those of Orlop's kinds that people write.
func (s *session) ownKinds() (kinds []schema.GroupVersionKind) {
	for kind := range maps.Keys(s.world.namespaced) {
		if isOwnKind(kind) && !slices.Contains([]string{"ArrayHost", "NodeInitiators", "VolumeBackup"}, kind.Kind) {
			kinds = append(kinds, v1alpha1.GroupVersion.WithKind(kind.Kind))
		}
	}
	slices.SortFunc(kinds, func(a, b schema.GroupVersionKind) int { return cmp.Compare(a.Kind, b.Kind) })
	return kinds
}

// previewOwnObjects records what applying the files does to objects of Orlop's kinds.
func (s *session) previewOwnObjects(ctx context.Context) error {
	for _, ref := range s.order {
		if !isOwnKind(ref.Kind) || s.offline() {
			continue
		}
		file := s.world.files[ref.Kind][ref]
		live, err := s.world.live.find(ctx, file, nil)
		if err != nil {
			return err
		}
		after := applied(file, live)
		if live == nil {
			s.record(rendering.Ref{}, Create, nil, after).reason = "it is in the files, and not in the cluster"
			continue
		}
		s.record(rendering.Ref{}, Update, live, after).reason = "the files change it"
		if owner, rendered := apply.OwnerOf(live); rendered {
			s.warnf(ref, "%s has made it, and undoes edits of what it sets; edit that instead", owner)
		} else if kept := unstated(file, after); len(kept) > 0 {
			s.warnf(ref, "the file lacks %s, which no apply has set, and so none removes; use kubectl edit",
				status.FirstFew(kept, 5))
		}
	}
	return nil
}

// prune plans the deletion of the owners that the files lack.
func (s *session) prune(ctx context.Context, selector string, encrypted []manifest.Encrypted) error {
	chosen, err := parseSelector(selector)
	if err != nil {
		return err
	}
	var candidates []*unstructured.Unstructured
	for _, kind := range s.ownKinds() {
		found, err := s.owners(ctx, kind, nil)
		if err != nil {
			return err
		}
		candidates = append(candidates, found...)
	}
	for entry, kind := range s.sourceKinds() {
		found, err := s.owners(ctx, rendering.GVK(kind.Kind), entry.Namespaces)
		if err != nil {
			return err
		}
		candidates = append(candidates, slices.DeleteFunc(found, func(source *unstructured.Unstructured) bool {
			return isDefaultSource(entry, kind.Kind, source)
		})...)
	}
	for _, object := range candidates {
		ref, marks := rendering.RefOf(object), labels.Set(object.GetLabels())
		if s.inFiles(ref) || madeByOrlop(object) || object.GetDeletionTimestamp() != nil ||
			!chosen.Matches(marks) || !s.instance.Served().Matches(marks) {
			continue
		}
		mayBe := func(e manifest.Encrypted) bool { return e.MayBe(ref.Kind, ref.Namespace, ref.Name) }
		if i := slices.IndexFunc(encrypted, mayBe); i >= 0 {
			s.warnf(ref, "not pruned, since the encrypted file %s may hold it", encrypted[i].File)
			continue
		}
		s.world.files.put(ref, nil)
		s.world.markDeleted(object)
		w := s.record(rendering.Ref{}, Delete, object, nil)
		w.reason = "it is in the cluster, and not in the files"
		if deletesArchive(object) {
			w.affect(DeletesData, "its archive and snapshots go with it")
		}
	}
	return nil
}

// deletesArchive reports whether an object is a Backup whose archive goes with it. Without the
// finalizer it is gone before the host can act.
func deletesArchive(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == backupKind.GroupKind() &&
		object.GetAnnotations()[v1alpha1.AnnotationDeleteArchive] == "true" &&
		slices.Contains(object.GetFinalizers(), v1alpha1.Finalizer)
}

func madeByOrlop(object *unstructured.Unstructured) bool {
	marks, notes := object.GetLabels(), object.GetAnnotations()
	return marks[v1alpha1.LabelManagedBy] != "" || notes[v1alpha1.AnnotationImported] != "" ||
		// A scheduled or restored object counts as the files' if it was ever applied.
		(marks[v1alpha1.LabelSchedule] != "" || notes[v1alpha1.AnnotationRestoreName] != "") && !wasApplied(object)
}

// owners lists the objects of a kind that Orlop serves. For a user whose rights are
// as narrow as the host's, it tries namespaces one by one. A kind that the user may
// not read is left out, with a warning, unless the files use it.
func (s *session) owners(
	ctx context.Context, kind schema.GroupVersionKind, namespaces []string,
) ([]*unstructured.Unstructured, error) {
	all, err := s.world.list(ctx, inputs.Query{Kind: kind})
	if apierrors.IsForbidden(err) && s.world.namespaced[kind.GroupKind()] {
		all, err = s.listIn(ctx, kind, namespaces, err)
	}
	if apierrors.IsForbidden(err) && len(s.world.files[kind.GroupKind()])+len(s.world.planned[kind.GroupKind()]) == 0 {
		s.unread[kind.Kind] = err
		return nil, nil
	}
	s.readAny = s.readAny || err == nil && (len(all) > 0 || kind.Group == v1alpha1.GroupVersion.Group)
	return all, err
}

// listIn returns refusal if there is no namespace to try.
func (s *session) listIn(
	ctx context.Context, kind schema.GroupVersionKind, namespaces []string, refusal error,
) (all []*unstructured.Unstructured, err error) {
	namespaces = slices.Clone(namespaces)
	for ref := range s.world.files[kind.GroupKind()] {
		namespaces = append(namespaces, ref.Namespace)
	}
	if slices.Sort(namespaces); len(namespaces) == 0 {
		return nil, refusal
	}
	for _, namespace := range slices.Compact(namespaces) {
		found, err := s.world.list(ctx, inputs.Query{Kind: kind, Namespace: namespace})
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// noteUnread warns of the kinds that were left out. If none could be read, that is an error.
func (s *session) noteUnread(context.Context) error {
	kinds := slices.Sorted(maps.Keys(s.unread))
	if len(kinds) == 0 {
		return nil
	}
	if !s.readAny {
		return errors.Join(errors.New("none of the kinds that Orlop serves can be read"), s.unread[kinds[0]])
	}
	s.warnings = append(s.warnings,
		fmt.Sprintf("the plan leaves out these kinds, for lack of the right to read them: %s",
			status.FirstFew(kinds, 20)))
	return nil
}
