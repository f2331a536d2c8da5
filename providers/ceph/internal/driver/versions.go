package driver

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const reasonUnknownVersion = "ImageVersionUnknown"

// oldestReleases are the first that have every flag which is always passed.
var oldestReleases = map[string]string{
	pluginImage:           "v3.8",
	provisionerImage:      "v3.2",
	attacherImage:         "v3.5",
	resizerImage:          "v1.4",
	snapshotterImage:      "v4.2",
	extraSnapshotterImage: "v4.2",
	registrarImage:        "v2.0",
	addonsImage:           "v0.8",
	metadataImage:         "v0.1",
}

// The releases that changed what a program accepts. Each exits on a flag or a
// feature gate that it does not know.
const (
	pluginHasFencing         = "v3.15"
	pluginSetsMetadata       = "v3.15" // unless told not to
	pluginHasSnapshotDeltas  = "v3.15"
	pluginHasNVMeoF          = "v3.16"
	pluginAlwaysSetsMetadata = "v3.17"
	pluginSnapshotsNVMeoF    = "v3.17"
	resizerLacksRecoveryGate = "v2.3"
	snapshotterHasGroups     = "v7.0"
	snapshotterHasGroupGate  = "v8.2"
	addonsHasVolumeCondition = "v0.13"
	addonsLacksKlog          = "v0.14"
	metadataHasAudience      = "v0.2"
)

// imageReference is loose: it catches only typos that no registry could resolve.
var imageReference = regexp.MustCompile(`^([\w.:\[\]-]+/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@\w+:[0-9a-fA-F]+)?$`)

// splitImage returns the last element of an image's repository, and its tag.
func splitImage(image string) (name, tag string) {
	named, _, _ := strings.Cut(image, "@")
	name, tag, _ = strings.Cut(path.Base(named), ":")
	return name, tag
}

// upstream returns the name and the release of the built-in image.
func upstream(key string) (string, *version.Version) {
	if key == extraSnapshotterImage {
		key = snapshotterImage
	}
	name, tag := splitImage(builtInImages[key])
	return name, version.MustParseGeneric(tag)
}

// release returns the upstream release that an image is. If its tag does not
// tell, it counts as that of the built-in image.
func (d *driver) release(key string) (release *version.Version, known bool) {
	upstreamName, assumed := upstream(key)
	name, tag := splitImage(d.images[key])
	tagged, err := version.ParseGeneric(tag)
	if err != nil {
		return assumed, false
	}
	// Some mirrors rename an image and keep its tag. Vendors also renumber it, as
	// OpenShift does, whose images are all v4.
	plausible := tagged.AtLeast(version.MustParseGeneric(oldestReleases[key])) &&
		tagged.Major() <= assumed.Major() && tagged.Major() != 4
	if !plausible && !strings.HasSuffix(name, upstreamName) {
		return assumed, false
	}
	return tagged, true
}

func (d *driver) atLeast(key, since string) bool {
	release, _ := d.release(key)
	return release.AtLeast(version.MustParseGeneric(since))
}

// usedImages returns the keys of the images that the Driver's pods run.
func (d *driver) usedImages() []string {
	return slices.Concat(
		always(pluginImage, provisionerImage, attacherImage, resizerImage, registrarImage),
		when(d.snapshots(), snapshotterImage),
		when(d.extraSnapshotter(), extraSnapshotterImage),
		when(d.addonsSidecars(), addonsImage),
		when(d.servesMetadata(), metadataImage))
}

// checkImages refuses an image that no choice of flags would start.
func (d *driver) checkImages() error {
	for _, key := range d.usedImages() {
		oldest := oldestReleases[key]
		switch {
		case key == pluginImage && d.typ == api.NVMeoF:
			oldest = pluginHasNVMeoF
		case key == extraSnapshotterImage, key == snapshotterImage && d.spec.SnapshotPolicy == api.GroupSnapshots:
			oldest = snapshotterHasGroups
		}
		if !imageReference.MatchString(d.images[key]) {
			return provider.Errorf(provider.CodeInvalid, "key %q of the image set: %q is not the name of an image",
				key, d.images[key])
		}
		if !d.atLeast(key, oldest) {
			return provider.Errorf(provider.CodeInvalid,
				"key %q of the image set: %s is too old for this Driver, and would not start; use %s or later",
				key, d.images[key], oldest)
		}
	}
	return nil
}

// warnOfImages names the images whose flags are a guess.
func (d *driver) warnOfImages(answer *object.Answer) {
	var unknown []string
	for _, key := range d.usedImages() {
		sameFlagsInAll := key == provisionerImage || key == attacherImage || key == registrarImage
		name, _ := splitImage(d.images[key])
		upstreamName, _ := upstream(key)
		// A vendor's image has the vendor's versions, and no tag would say more.
		couldTell := strings.HasSuffix(name, upstreamName) || strings.Contains(d.images[key], "@")
		if _, known := d.release(key); !known && couldTell && !sameFlagsInAll {
			unknown = append(unknown, d.images[key])
		}
	}
	if len(unknown) > 0 {
		answer.Warnf(reasonUnknownVersion, "the tag of %s names no upstream release, so the flags are those for the "+
			"built-in image, on which another release may exit; "+
			"a tag may stand before a digest, as in :v3.17.0@sha256:…",
			strings.Join(unknown, ", "))
	}
}
