package config

import (
	"net/url"
	"strings"
)

// PublicSuffix ends the host names of Azure's public cloud.
const PublicSuffix = "core.windows.net"

// Cloud is one of Azure's separate clouds.
type Cloud struct {
	Suffix    string
	Authority string
}

var publicCloud = Cloud{Suffix: PublicSuffix, Authority: "https://login.microsoftonline.com/"}

var clouds = map[string]Cloud{
	"":             publicCloud,
	"public":       publicCloud,
	"usgovernment": {Suffix: "core.usgovcloudapi.net", Authority: "https://login.microsoftonline.us/"},
	"china":        {Suffix: "core.chinacloudapi.cn", Authority: "https://login.chinacloudapi.cn/"},
}

// KnownCloud returns the cloud that the config names, or that its endpoint is in.
func (b Backend) KnownCloud() Cloud { return b.cloudOf(b.Endpoint) }

func (b Backend) cloudOf(endpoint string) Cloud {
	if u, err := url.Parse(strings.ReplaceAll(endpoint, AccountPlaceholder, "account")); err == nil {
		for _, cloud := range clouds {
			if strings.HasSuffix(strings.ToLower(u.Hostname()), "."+cloud.Suffix) {
				return cloud
			}
		}
	}
	return clouds[strings.ToLower(b.Cloud)]
}
