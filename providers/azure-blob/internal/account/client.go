package account

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

func newClient(login config.Login, transport policy.Transporter) (*service.Client, error) {
	if transport == nil {
		transport = newHTTPClient(login.CABundle)
	}
	client, err := newService(login, azcore.ClientOptions{Transport: transport})
	if err != nil {
		secrets := provider.Credentials{"key": login.Key, "sas": login.SAS, "secret": login.ClientSecret}
		return nil, provider.Invalidf("config", "cannot log in with %s: %s", login.Auth, secrets.Redact(err.Error()))
	}
	return client, nil
}

func newService(login config.Login, base azcore.ClientOptions) (*service.Client, error) {
	options := &service.ClientOptions{ClientOptions: base}
	options.PerCallPolicies = []policy.Policy{pinVersion{}, detachBody{}}
	switch {
	case login.Key != "":
		key, err := service.NewSharedKeyCredential(login.Account, login.Key)
		if err != nil {
			return nil, err
		}
		return service.NewClientWithSharedKeyCredential(login.URL+"/", key, options)
	case login.SAS != "":
		return service.NewClientWithNoCredential(login.URL+"/?"+login.SAS, options)
	}
	tokens, err := newTokenCredential(login, base)
	if err != nil {
		return nil, err
	}
	return service.NewClient(login.URL+"/", tokens, options)
}

// newTokenCredential makes exactly the credential that was asked for. The SDK's
// default chain could end at an identity that nobody meant Orlop to have.
func newTokenCredential(login config.Login, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	options.Cloud = cloud.Configuration{ActiveDirectoryAuthorityHost: cmp.Or(login.Authority, login.Cloud.Authority)}
	// Discovery asks the public cloud about an authority that an administrator
	// has already chosen, and a private network cannot reach it.
	const noDiscovery = true
	switch login.Auth {
	case config.AuthServicePrincipal:
		return azidentity.NewClientSecretCredential(login.TenantID, login.ClientID, login.ClientSecret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: noDiscovery})
	case config.AuthWorkloadIdentity:
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, DisableInstanceDiscovery: noDiscovery,
			TenantID: login.TenantID, ClientID: login.ClientID, TokenFilePath: login.TokenFile,
		})
	default:
		managed := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if login.ClientID != "" {
			managed.ID = azidentity.ClientID(login.ClientID)
		} else if login.ResourceID != "" {
			managed.ID = azidentity.ResourceID(login.ResourceID)
		}
		return azidentity.NewManagedIdentityCredential(managed)
	}
}

func newHTTPClient(caBundle string) *http.Client {
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if caBundle != "" {
		// The bundle adds to the system's roots: the account may be behind a
		// private proxy while tokens still come from Microsoft.
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM([]byte(caBundle))
		trust.RootCAs = roots
	}
	return &http.Client{
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSClientConfig:       trust,
			TLSHandshakeTimeout:   10 * time.Second,
			ResponseHeaderTimeout: time.Minute,
			IdleConnTimeout:       time.Minute,
			// The host creates up to 64 containers of a Backend at once. A smaller pool would keep
			// opening new connections.
			MaxIdleConnsPerHost: 64,
			// Go would unpack a blob that is stored with Content-Encoding: gzip.
			DisableCompression: true,
		},
		// A redirect would take the credential to a host that nobody named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
