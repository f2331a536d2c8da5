package provider

import (
	"context"
	"slices"
	"strings"
)

// VolumeSharer lets other namespaces have a claim that Orlop did not make. Orlop
// chooses it by [Description.SharedDrivers].
type VolumeSharer interface {
	// ShareVolume says how a second PV leads to the data of a first. It is pure. It
	// fails with [CodeUnsupported] for a volume that two nodes must not mount at once,
	// or whose data the PV does not show for certain.
	ShareVolume(ctx context.Context, req ShareVolumeRequest) (ShareVolumeResponse, error)
}

// InTreeNFS is the [Mount.Driver] of a PV that has spec.nfs in place of spec.csi. Its
// attributes are "server" and "path".
const InTreeNFS = "kubernetes.io/nfs"

// ShareVolumeRequest is the argument of [VolumeSharer.ShareVolume].
type ShareVolumeRequest struct {
	// First is how the first PV mounts. FirstName is its name, and FirstNamespace its claim's.
	First                     Mount
	FirstName, FirstNamespace string
	ReadOnly                  bool
	// UniqueName is a text that no other PV has or had, for [Mount.Handle] to contain.
	UniqueName string
}

// Options returns the first PV's mount options as mount(8) is to get them for the
// second: if that is read-only, with "ro" and without "rw".
func (r ShareVolumeRequest) Options() []string {
	if !r.ReadOnly {
		return slices.Clone(r.First.Options)
	}
	var options []string
	for _, list := range r.First.Options {
		if rest := WithoutOptions(list, "ro", "rw"); rest != "" {
			options = append(options, rest)
		}
	}
	return append(options, "ro")
}

// WithoutOptions removes the unwanted options from a comma-separated list of mount options.
func WithoutOptions(list string, unwanted ...string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(list, ","), func(option string) bool {
		return slices.Contains(unwanted, strings.TrimSpace(option))
	}), ",")
}

// ShareVolumeResponse is the result of [VolumeSharer.ShareVolume].
type ShareVolumeResponse struct {
	// Mount has the first PV's driver. It reaches no data that the first does not, and
	// has nothing by which the driver would change the data when it mounts it. For
	// a reader, one of its options must pass [IsReadOnlyOption].
	Mount Mount
	// Common says that the first PV's StorageClass may give other namespaces the same
	// data. A tenant cannot offer such a claim. Set it in case of doubt.
	Common bool
	// StageSecretKeys are the keys that the driver needs in the second PV's
	// [Mount.NodeStageSecret]. If that Secret lacks one, Orlop uses FallbackStageSecret,
	// which is optional. If that lacks one too, Orlop makes no PV, and says why.
	StageSecretKeys     []string
	FallbackStageSecret SecretRef
}

// Shares reports whether the provider is a [VolumeSharer] for a driver.
func (d Description) Shares(driver string) bool {
	return d.Can(ServesSharing) && slices.ContainsFunc(d.SharedDrivers, func(pattern string) bool {
		suffix, anyPrefix := strings.CutPrefix(pattern, "*")
		return driver == suffix || anyPrefix && strings.HasSuffix(driver, suffix)
	})
}

// IsReadOnlyOption reports whether one of a PV's mount options makes the mount
// read-only, as "ro", "-o allow_other,ro" and "--read-only" do.
func IsReadOnlyOption(option string) bool {
	words := strings.FieldsFunc(option, func(r rune) bool { return r == ',' || r == ' ' })
	return slices.ContainsFunc(words, func(word string) bool {
		return word == "ro" || word == "--read-only" || strings.EqualFold(word, "--read-only=true")
	})
}
