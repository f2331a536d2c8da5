package config

import (
	"path"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// Restic says how restic reaches the container for backups.
func (b Backend) Restic(login Login) (resp provider.LocateRepositoriesResponse, err error) {
	suffix, standard := strings.CutPrefix(login.URL, "https://"+login.Account+".blob.")
	switch {
	case b.Container == "":
		return resp, provider.Invalidf("config.container", "is required to keep backups")
	case !standard || strings.Contains(suffix, "/"):
		return resp, provider.Invalidf("config.endpoint",
			"must be https://ACCOUNT.blob.SUFFIX, the only form that restic knows")
	case login.Key == "" && login.SAS == "":
		return resp, provider.Invalidf("secretRef",
			"must give a key or a SAS, since Jobs have no identity of their own")
	}
	resp.Root = "azure:" + b.Container + ":" + strings.TrimSuffix(path.Clean("/"+b.Prefix), "/") + "/"
	resp.CABundle = b.CABundle
	resp.Credentials = provider.Credentials{"AZURE_ACCOUNT_NAME": login.Account, "AZURE_ENDPOINT_SUFFIX": suffix}
	if login.Key != "" {
		resp.Credentials["AZURE_ACCOUNT_KEY"] = login.Key
	} else {
		resp.Credentials["AZURE_ACCOUNT_SAS"] = login.SAS
	}
	return resp, nil
}
