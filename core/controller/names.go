package controller

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostdef"
	"github.com/orlop-storage/orlop/core/internal/backends/backend"
	"github.com/orlop-storage/orlop/core/internal/backup/controller/backup"
	"github.com/orlop-storage/orlop/core/internal/backup/controller/restore"
	"github.com/orlop-storage/orlop/core/internal/backup/controller/schedule"
	"github.com/orlop-storage/orlop/core/internal/backup/controller/snapshot"
	"github.com/orlop-storage/orlop/core/internal/backup/controller/volumebackup"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/share"
	"github.com/orlop-storage/orlop/core/internal/source/render"
)

// The names of the controllers, for [Options.Controllers] and [Options.WorkersFor].
const (
	Backend        = "backend"
	Share          = "share"
	SelfService    = "self-service"
	Render         = "render"
	HostDefinition = "host-definition"
	Backup         = "backup"
	Restore        = "restore"
	Snapshot       = "snapshot"
	VolumeBackup   = "volume-backup"
	Schedule       = "schedule"
)

func all() []hub.Controller {
	return []hub.Controller{
		backend.Controller(),
		share.Controller(),
		share.SelfService(),
		render.Controller(),
		hostdef.Controller(),
		backup.Controller(),
		restore.Controller(),
		snapshot.Controller(),
		volumebackup.Controller(),
		schedule.Controller(),
	}
}

// Names lists every controller.
func Names() []string {
	var names []string
	for _, c := range all() {
		names = append(names, c.Name)
	}
	return names
}

func checkName(name string) error {
	if !slices.Contains(Names(), name) {
		return fmt.Errorf("unknown controller %q; the known ones are %s", name, strings.Join(Names(), ", "))
	}
	return nil
}

// isChosen reports whether the controller of that name is among the chosen ones.
func isChosen(chosen []hub.Controller, name string) bool {
	return slices.ContainsFunc(chosen, func(c hub.Controller) bool { return c.Name == name })
}

// choose returns the controllers that [Options.Controllers] selects.
func choose(choices []string) ([]hub.Controller, error) {
	var added, removed []string
	defaults := false
	for _, choice := range choices {
		name, remove := strings.CutPrefix(strings.TrimSpace(choice), "-")
		if !remove && (name == "*" || name == "") {
			defaults = defaults || name == "*"
			continue
		}
		if err := checkName(name); err != nil {
			return nil, err
		}
		if remove {
			removed = append(removed, name)
		} else {
			added = append(added, name)
		}
	}
	defaults = defaults || len(added) == 0
	return slices.DeleteFunc(all(), func(c hub.Controller) bool {
		wanted := slices.Contains(added, c.Name) || (defaults && !c.Optional)
		return !wanted || slices.Contains(removed, c.Name)
	}), nil
}
