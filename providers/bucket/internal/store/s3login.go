package store

import (
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/textfile"
)

// The keys of a Backend's Secret.
const (
	keyID      = "AWS_ACCESS_KEY_ID"
	keySecret  = "AWS_SECRET_ACCESS_KEY"
	keySession = "AWS_SESSION_TOKEN"
)

const (
	settingRegion    = "AWS_REGION"
	settingRole      = "AWS_ROLE_ARN"
	settingTokenFile = "AWS_WEB_IDENTITY_TOKEN_FILE"
	settingSTS       = "AWS_ENDPOINT_URL_STS"
)

// Settings lists the host's variables that [Open] reads.
func Settings() []provider.Setting {
	return []provider.Setting{
		{Name: settingRegion, Summary: "the region of buckets whose URL names none"},
		{Name: settingRole, Summary: "the role of Backends with webIdentity"},
		{Name: settingTokenFile, Summary: "the file with the pod's token, for webIdentity"},
		{Name: settingSTS, Summary: "the token service for webIdentity, if it is not the region's"},
	}
}

func s3Login(
	cfg config, backend provider.Backend, settings map[string]string, region string, client aws.HTTPClient,
) (aws.CredentialsProvider, error) {
	hasSecret := backend.Secret != provider.SecretRef{} || len(backend.Credentials) > 0
	switch {
	case cfg.WebIdentity && hasSecret:
		return nil, provider.Invalidf("config.webIdentity", "cannot be set together with secretRef; remove one")
	case cfg.WebIdentity:
		return webIdentity(settings, region, client)
	case hasSecret:
		keys, err := staticKeys(backend)
		return credentials.NewStaticCredentialsProvider(keys[keyID], keys[keySecret], keys[keySession]), err
	default:
		return nil, provider.Invalidf("secretRef",
			"must name a Secret with %s and %s, unless config.webIdentity is true", keyID, keySecret)
	}
}

// staticKeys returns the values of a Backend's Secret that are not empty, for the host and for restic alike.
func staticKeys(backend provider.Backend) (provider.Credentials, error) {
	values := provider.Credentials{}
	for _, key := range []string{keyID, keySecret, keySession} {
		// A value that came from a file ends in a newline, and may start with a byte-order mark.
		text, err := textfile.Decode([]byte(backend.Credentials[key]))
		if err != nil {
			return nil, provider.Invalidf("secretRef", "Secret %s: %s: %v", backend.Secret, key, err)
		}
		if value := strings.TrimSpace(string(text)); value != "" {
			values[key] = value
		} else if key != keySession {
			return nil, provider.Invalidf("secretRef", "Secret %s has no %s", backend.Secret, key)
		}
	}
	return values, nil
}

func webIdentity(settings map[string]string, region string, client aws.HTTPClient) (aws.CredentialsProvider, error) {
	for _, name := range []string{settingRole, settingTokenFile} {
		if settings[name] == "" {
			return nil, provider.Invalidf("config.webIdentity", "needs %s in the host's environment; "+
				"annotate its service account with eks.amazonaws.com/role-arn, and restart it", name)
		}
	}
	opts := sts.Options{Region: region, HTTPClient: client}
	if endpoint := settings[settingSTS]; endpoint != "" {
		opts.BaseEndpoint = &endpoint
	}
	role := stscreds.NewWebIdentityRoleProvider(sts.New(opts), settings[settingRole],
		stscreds.IdentityTokenFile(settings[settingTokenFile]))
	return aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute }), nil
}
