package api

import (
	"maps"
	"slices"
	"strings"
)

// MountOptions maps an option to its value.
type MountOptions map[string]string

// String returns the options as mount takes them. They are sorted by key, so
// that the same options never restart a pod.
func (o MountOptions) String() string {
	options := slices.Sorted(maps.Keys(o))
	for i, key := range options {
		if value := o[key]; value != "" {
			options[i] += "=" + value
		}
	}
	return strings.Join(options, ",")
}
