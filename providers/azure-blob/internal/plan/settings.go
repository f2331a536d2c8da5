package plan

import (
	"k8s.io/utils/lru"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// settings are a Share's parameters and its Backend's config, checked. They must not be changed.
type settings struct {
	backend  config.Backend
	params   Parameters
	warnings []provider.Notice
}

// recentSettings spares most of a plan's work, since a Share's tenants are planned one after another.
var recentSettings = lru.New(64)

func settingsOf(req provider.PlanVolumeRequest) (s settings, err error) {
	key := struct {
		config, parameters string
		perTenant          bool
	}{string(req.Backend.Config), string(req.Share.Parameters), req.Share.PerTenant}
	if known, found := recentSettings.Get(key); found {
		return known.(settings), nil
	}
	if s.backend, err = config.Parse(req.Backend.Config); err != nil {
		return s, err
	}
	if err := req.Share.Parameters.Decode("parameters", &s.params); err != nil {
		return s, err
	}
	if err := s.params.Validate(req.Share.PerTenant); err != nil {
		return s, err
	}
	s.warnings = s.params.optionWarnings()
	recentSettings.Add(key, s)
	return s, nil
}
