package catalog

import (
	"fmt"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Sharer returns the provider that shares a driver's volumes. Of two, it is the first
// by name. The error suits a condition.
func (c *Catalog) Sharer(driver string) (provider.VolumeSharer, error) {
	var served []string
	for _, entry := range c.Described() {
		if entry.Shares(driver) {
			if _, err := c.Get(entry.Name); err != nil {
				return nil, err
			}
			return as[provider.VolumeSharer](entry, provider.ServesSharing)
		}
		served = append(served, entry.SharedDrivers...)
	}
	if len(c.Described()) < len(c.Names()) {
		return nil, fmt.Errorf("it is not known which provider shares volumes of the driver %s: %w", driver, c.Down())
	}
	if served == nil {
		served = []string{"none"}
	}
	return nil, status.Waitingf(string(provider.CodeUnsupported),
		"no loaded provider shares volumes of the driver %s; those loaded serve %s", driver, strings.Join(served, ", "))
}
