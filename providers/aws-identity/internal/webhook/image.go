package webhook

import (
	"path"
	"strings"

	"golang.org/x/mod/semver"
)

const (
	awsImageName = "amazon-eks-pod-identity-webhook"
	defaultImage = "public.ecr.aws/eks/" + awsImageName + ":v0.6.17"
)

// The releases of the webhook that brought what the installation relies on.
const (
	reloadsCertificate = "v0.4.0"
	keepsSidecars      = "v0.5.3"
	healthOnTLSPort    = "v0.5.5"
	hasGracePeriod     = "v0.5.8"
	hasTLSFlags        = "v0.6.13"
)

// image is a reference to a container image.
type image string

// split returns the last element of the repository, and the tag.
func (i image) split() (base, tag string) {
	named, _, _ := strings.Cut(string(i), "@")
	base, tag, _ = strings.Cut(path.Base(named), ":")
	return base, tag
}

// fromAWS reports whether the image is AWS's build, or a mirror of it.
func (i image) fromAWS() bool {
	base, _ := i.split()
	return base == awsImageName
}

// atLeast is false only for an image of AWS's whose tag is an older release.
// Other builds number their releases in their own ways.
func (i image) atLeast(release string) bool {
	_, tag := i.split()
	tag, _, _ = strings.Cut(tag, "-")
	return !i.fromAWS() || !semver.IsValid(tag) || semver.Compare(tag, release) >= 0
}
