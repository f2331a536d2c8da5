package claims_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

var (
	seed   = flag.Uint64("seed", 1, "what the teams' writes are drawn from")
	rounds = flag.Int("rounds", 12, "how many bursts of writes the teams make")
)

// span is the time, in etcd's revisions, for which something that a team wrote was in force.
type span struct{ from, to int }

// grant is one namespace's place in one version of an offer.
type grant struct {
	span
	offer       types.NamespacedName
	claim, user string
	writes      bool
}

// asking is one version of a request.
type asking struct {
	span
	request, offer types.NamespacedName
}

// history is what the teams have written, and every PV that there has been. It knows nothing of Orlop's marks.
type history struct {
	*site
	*rand.Rand
	teams   []*team
	grants  []*grant
	askings []*asking
	born    sync.Map
}

func revision(t testbed.T, object metav1.Common) int {
	number, err := strconv.Atoi(object.GetResourceVersion())
	require.NoError(t, err)
	return number
}

func (h *history) now() int {
	var list corev1.NamespaceList
	require.NoError(h.t, h.Client.List(h.t.Context(), &list, client.Limit(1)))
	return revision(h.t, &list)
}

func pick[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

// write has one team do one thing. Names are few, so that claims, offers and requests collide.
func (h *history) write() {
	m, other := pick(h, h.teams...), pick(h, h.teams...)
	name, another := pick(h, "xx", "xx", "yy", "zz"), pick(h, "xx", "xx", "yy", "zz")
	key := types.NamespacedName{Namespace: m.name, Name: name}
	patch := func(object client.Object, text string) {
		err := m.Client.Patch(h.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(text)))
		require.NoError(h.t, client.IgnoreNotFound(err))
	}
	switch n := h.IntN(20); {
	case n < 6:
		h.offer(m, key, another)
	case n < 7:
		m.Delete(&v1alpha1.VolumeOffer{ObjectMeta: e2e.In(m.name, name)})
		h.endGrants(key)
	case n < 13:
		key.Name = pick(h, "yy", "zz")
		wanted := &asking{span{h.now(), math.MaxInt}, key, types.NamespacedName{Namespace: other.name, Name: another}}
		m.request(key.Name, "offer: {namespace: "+other.name+", name: "+another+"}")
		h.endAskings(key)
		h.askings = append(h.askings, wanted)
	case n < 14:
		m.Delete(&v1alpha1.VolumeRequest{ObjectMeta: e2e.In(m.name, name)})
		h.endAskings(key)
	case n < 16:
		_ = m.TryApply(m.claimText("xx", provisioned)) // The name may be taken.
	case n < 17:
		m.Delete(m.claim(name))
	case n < 18:
		patch(m.claim(name),
			`{"metadata": {"finalizers": null, "labels": null, "annotations": {"orlop.dev/owned-by": null}}}`)
	case n < 19:
		paused := pick[client.Object](h, m.claim(name), &v1alpha1.VolumeOffer{ObjectMeta: e2e.In(m.name, name)})
		patch(paused, `{"metadata": {"annotations": {"orlop.dev/paused": "true"}}}`)
	default:
		theirs := other.claim(another)
		err := h.Client.Get(h.t.Context(), client.ObjectKeyFromObject(theirs), theirs)
		if volume := theirs.Spec.VolumeName; err == nil && volume != "" {
			_ = m.TryApply(m.claimText(name, provisioned+", volumeName: "+volume)) // The name may be taken.
		}
	}
}

func (h *history) offer(m *team, key types.NamespacedName, claim string) {
	var grants []*grant
	audiences, from := map[bool][]string{}, h.now()
	for _, user := range h.teams {
		if n := h.IntN(4); n > 0 {
			grants = append(grants, &grant{span{from, math.MaxInt}, key, claim, user.name, n == 1})
			audiences[n == 1] = append(audiences[n == 1], user.name)
		}
	}
	m.offer(key.Name, fmt.Sprintf("claimName: %q, gracePeriod: 0s, "+
		"readers: {namespaces: [%s]}, writers: {namespaces: [%s]}",
		claim, strings.Join(audiences[false], ","), strings.Join(audiences[true], ",")))
	h.endGrants(key)
	h.grants = append(h.grants, grants...)
}

func (h *history) endGrants(offer types.NamespacedName) {
	now := h.now()
	for _, g := range h.grants {
		if g.offer == offer {
			g.to = min(g.to, now)
		}
	}
}

func (h *history) endAskings(request types.NamespacedName) {
	now := h.now()
	for _, a := range h.askings {
		if a.request == request {
			a.to = min(a.to, now)
		}
	}
}

// record keeps each PV as it was when it was made.
func (h *history) record(events watch.Interface) {
	for event := range events.ResultChan() {
		if volume, isVolume := event.Object.(*corev1.PersistentVolume); isVolume && event.Type == watch.Added {
			h.born.Store(volume.UID, volume)
		}
	}
}

// everyVolume returns all that there have been.
func (h *history) everyVolume() (volumes []corev1.PersistentVolume) {
	for _, volume := range h.born.Range {
		volumes = append(volumes, *volume.(*corev1.PersistentVolume))
	}
	return volumes
}

// seconds returns the teams' second PVs: those that no provisioner made.
func (h *history) seconds(volumes []corev1.PersistentVolume) []corev1.PersistentVolume {
	return slices.DeleteFunc(volumes, func(volume corev1.PersistentVolume) bool {
		ref := volume.Spec.ClaimRef
		return ref == nil || !strings.HasPrefix(ref.Namespace, h.name+"-") || folderOf(&volume) == volume.Name
	})
}

// agreed reports whether, at some time within a span, the owner of a PV's data offered it while its namespace asked.
func (h *history) agreed(second *corev1.PersistentVolume, within span) bool {
	var owner corev1.ObjectReference
	for _, volume := range h.everyVolume() {
		if volume.Name == folderOf(second) {
			owner = *volume.Spec.ClaimRef
		}
	}
	user, writes := second.Spec.ClaimRef.Namespace, !slices.Contains(second.Spec.MountOptions, "ro")
	return slices.ContainsFunc(h.grants, func(g *grant) bool {
		return g.offer.Namespace == owner.Namespace && g.claim == owner.Name && g.user == user &&
			(g.writes || !writes) && slices.ContainsFunc(h.askings, func(a *asking) bool {
			return a.offer == g.offer && a.request.Namespace == user &&
				max(a.from, g.from, within.from) <= min(a.to, g.to, within.to)
		})
	})
}

func TestNoWritesOfTeamsGiveOneDataThatItsOwnerDidNotOfferIt(t *testing.T) {
	t.Parallel()
	h := &history{site: newSite(t, "drawn"), Rand: rand.New(rand.NewPCG(*seed, 0))}
	events, err := h.Client.Watch(t.Context(), &corev1.PersistentVolumeList{}, e2e.FromCache())
	require.NoError(t, err)
	defer events.Stop()
	go h.record(events)
	for _, name := range []string{"a", "b", "c"} {
		h.teams = append(h.teams, h.team(name))
		h.teams[len(h.teams)-1].provision("xx")
	}

	for round := range *rounds {
		for range 12 {
			h.write()
		}
		h.Eventually(func(t testbed.T) {
			var requests v1alpha1.VolumeRequestList
			require.NoError(t, h.Client.List(h.t.Context(), &requests))
			for _, request := range requests.Items {
				if strings.HasPrefix(request.Namespace, h.name+"-") {
					require.Equal(t, request.Generation, request.Status.ObservedGeneration, "%+v", request)
				}
			}
			h.approveHolds()
			var volumes corev1.PersistentVolumeList
			require.NoError(t, h.Client.List(h.t.Context(), &volumes))
			for _, second := range h.seconds(volumes.Items) {
				_, recorded := h.born.Load(second.UID)
				require.True(t, recorded, "the watch lags")
				open := second.Labels[v1alpha1.LabelClosed] == "" && second.DeletionTimestamp == nil
				require.True(t, !open || h.agreed(&second, span{math.MaxInt, math.MaxInt}),
					"seed %d, round %d: %s outlasts its agreement", *seed, round, second.Name)
			}
		})
	}
	seconds := h.seconds(h.everyVolume())
	for _, second := range seconds {
		require.True(t, h.agreed(&second, span{0, revision(t, &second)}),
			"seed %d: nobody agreed on %+v", *seed, second)
	}
	t.Logf("seed %d: %d second PVs", *seed, len(seconds))
	require.GreaterOrEqual(t, len(seconds), *rounds/3, "too few writes led to a claim for this to show anything")
}

// approveHolds is the administrator's part. What the brake holds is not yet withdrawn.
func (h *history) approveHolds() {
	var shares v1alpha1.ShareList
	require.NoError(h.t, h.Client.List(h.t.Context(), &shares))
	for _, share := range shares.Items {
		if share.Annotations[v1alpha1.AnnotationHeld] != "" && strings.HasPrefix(share.Name, "offer-"+h.name+"-") {
			h.Orlop("approve", "share/"+share.Name)
		}
	}
}
