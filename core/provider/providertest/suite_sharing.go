package providertest

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	"github.com/orlop-storage/orlop/core/provider"
)

func sharingSuite() suite {
	return suite{string(provider.ServesSharing), []check{
		{"a second PV has the first one's driver, and a handle of its own", checkSecondMounts},
		{"a reader's mount is read-only, and a writer's is not", checkSecondAccess},
		{"a read-only volume stays so", checkSecondStaysReadOnly},
		{"a second PV does not pass for a provisioned one", checkSecondIsStatic},
		{"a PV that does not show its data is Unsupported", checkBareFirstMount},
		{"ShareVolume is deterministic", checkSharingIsPure},
	}}
}

// shareRequests returns a request for each of the fixture's PVs that the provider shares.
func (t *checkRun) shareRequests(readOnly bool) (requests []provider.ShareVolumeRequest) {
	for _, object := range t.fixture.Objects {
		var volume corev1.PersistentVolume
		if object.Decode(&volume) != nil || volume.Kind != "PersistentVolume" || !pv.HasMount(&volume) {
			continue
		}
		if first := pv.MountOf(&volume); t.description.Shares(first.Driver) {
			requests = append(requests, provider.ShareVolumeRequest{
				First: first, FirstName: volume.Name, FirstNamespace: "owner",
				ReadOnly: readOnly, UniqueName: randomName(),
			})
		}
	}
	if len(requests) == 0 {
		t.stopIf(skip("the fixture has no PersistentVolume with one of the SharedDrivers"))
	}
	return requests
}

func (t *checkRun) secondMount(request provider.ShareVolumeRequest) provider.Mount {
	return must(t, as[provider.VolumeSharer](t).ShareVolume, request).Mount
}

func checkSecondMounts(t *checkRun) {
	for _, request := range slices.Concat(t.shareRequests(false), t.shareRequests(true)) {
		second := t.secondMount(request)
		t.require(second.Driver == request.First.Driver, "%s is shared through the driver %q",
			request.FirstName, second.Driver)
		t.require(strings.Contains(second.Handle, request.UniqueName),
			"%s is shared with the handle %q, which lacks the UniqueName", request.FirstName, second.Handle)
	}
}

func checkSecondAccess(t *checkRun) {
	for _, request := range slices.Concat(t.shareRequests(false), t.shareRequests(true)) {
		options := t.secondMount(request).Options
		wanted := request.ReadOnly || slices.ContainsFunc(request.First.Options, provider.IsReadOnlyOption)
		t.require(slices.ContainsFunc(options, provider.IsReadOnlyOption) == wanted,
			"with ReadOnly %t, %s is shared with the options %q", request.ReadOnly, request.FirstName, options)
		// Kubernetes and drivers may sort options, and then "rw" comes last and wins.
		words := strings.FieldsFunc(strings.Join(options, ","), func(r rune) bool { return r == ',' || r == ' ' })
		t.require(!request.ReadOnly || !slices.Contains(words, "rw"),
			"a reader of %s keeps the option rw", request.FirstName)
	}
}

func checkSecondStaysReadOnly(t *checkRun) {
	for _, request := range t.shareRequests(true) {
		request.First.Options, request.ReadOnly = t.secondMount(request).Options, false
		options := t.secondMount(request).Options
		t.require(slices.ContainsFunc(options, provider.IsReadOnlyOption),
			"a PV with the options %q is shared with the options %q", request.First.Options, options)
	}
}

func checkSecondIsStatic(t *checkRun) {
	const identity = "storage.kubernetes.io/csiProvisionerIdentity"
	for _, request := range t.shareRequests(false) {
		attributes := map[string]string{identity: "orlop-test"}
		maps.Copy(attributes, request.First.Attributes)
		request.First.Attributes = attributes
		_, kept := t.secondMount(request).Attributes[identity]
		t.require(!kept, "%s is shared with the attribute %s", request.FirstName, identity)
	}
}

func checkBareFirstMount(t *checkRun) {
	for _, request := range t.shareRequests(true) {
		request.First = provider.Mount{Driver: request.First.Driver, Handle: "strange"}
		_, err := try(t, as[provider.VolumeSharer](t).ShareVolume, request)
		t.requireCode("ShareVolume for a PV without attributes", err, provider.CodeUnsupported)
	}
}

func checkSharingIsPure(t *checkRun) {
	for _, request := range t.shareRequests(true) {
		t.requireSame("ShareVolume", func() any { return t.secondMount(request) })
	}
}
