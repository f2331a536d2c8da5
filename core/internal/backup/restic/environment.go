package restic

import (
	"maps"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/provider"
)

// Environment returns the variables with which a script reaches one of a store's repositories.
func Environment(store *archive.Repository, repository string) provider.Credentials {
	environment := secrets(store)
	environment["RESTIC_REPOSITORY"] = store.Restic.Root + repository
	environment["ORLOP_OPTIONS"] = strings.Join(options(store), " ")
	environment["ORLOP_CA_BUNDLE"] = store.Restic.CABundle
	return environment
}

func secrets(store *archive.Repository) provider.Credentials {
	variables := provider.Credentials{"RESTIC_PASSWORD": store.Key.Password()}
	maps.Copy(variables, store.Restic.Credentials)
	return variables
}

func options(store *archive.Repository) (flags []string) {
	for _, option := range store.Restic.Options {
		flags = append(flags, "--option="+option)
	}
	return flags
}

// Redact returns what restic has said without the store's secrets.
func Redact(store *archive.Repository, text string) string {
	all := secrets(store)
	// A URL in an error has the parameters of a token in another order.
	for name, value := range store.Restic.Credentials {
		for parameter := range strings.SplitSeq(value, "&") {
			if signature, found := strings.CutPrefix(parameter, "sig="); found {
				all[name+" sig"] = signature
			}
		}
	}
	return all.Redact(text)
}
