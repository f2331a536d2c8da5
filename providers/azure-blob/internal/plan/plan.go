package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// Driver is the CSI driver that mounts the volumes.
const Driver = "blob.csi.azure.com"

// The driver's volume attributes. It reads them in any letter case.
const (
	attrContainer          = "containerName"
	attrAccount            = "storageAccount"
	attrProtocol           = "protocol"
	attrSuffix             = "storageEndpointSuffix"
	attrServer             = "server"
	attrAuthType           = "AzureStorageAuthType"
	attrPrincipalClientID  = "AzureStorageSPNClientID"
	attrPrincipalTenantID  = "AzureStorageSPNTenantID"
	attrIdentityClientID   = "AzureStorageIdentityClientID"
	attrIdentityResourceID = "AzureStorageIdentityResourceID"
	attrWorkloadClientID   = "clientID"
	attrWorkloadTenantID   = "tenantID"
	attrWorkloadToken      = "mountWithWorkloadIdentityToken"
)

const subdirectoryFlag = "--subdirectory="

// Volume plans one grant.
func Volume(req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	settings, err := settingsOf(req)
	if err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	backend, params := settings.backend, settings.params
	mount, err := mountOf(req, backend, params)
	if err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	plan := provider.PlanVolumeResponse{
		Volume:   mount.Attributes[attrContainer],
		Path:     cleanFolder(params.Subdirectory),
		Existing: params.Existing,
		Mount:    mount,
		Current:  compare(req.Current, mount),
		Warnings: slices.Clone(settings.warnings),
	}
	if plan.Current == provider.VerdictSame {
		added := addedAttributes(req, backend, params)
		plan.Warnings = append(plan.Warnings, attributeWarnings(added, *req.Current)...)
	}
	return plan, nil
}

func mountOf(req provider.PlanVolumeRequest, backend config.Backend, params Parameters) (provider.Mount, error) {
	attributes := locationAttributes(backend, params)
	attributes[attrContainer] = params.container(req.Share, req.Tenant)
	mount := provider.Mount{
		Driver: Driver, Handle: req.UniqueName(), Attributes: attributes, Options: options(req, backend, params),
	}

	// NFS has no credentials: the account's network rules decide.
	if params.protocol() != ProtocolNFS {
		credential, err := backend.MountFor(req.ReadOnly, req.Backend.Secret)
		if err != nil {
			return provider.Mount{}, err
		}
		if ref := credential.SecretRef; ref != nil {
			mount.NodeStageSecret = provider.SecretRef{Namespace: ref.Namespace, Name: ref.Name}
		}
		maps.Copy(attributes, credentialAttributes(backend, credential))
	}
	for key, value := range addedAttributes(req, backend, params) {
		maps.DeleteFunc(attributes, func(ours, _ string) bool { return strings.EqualFold(ours, key) })
		attributes[key] = value
	}
	// Only the Backend's own Secret is known to name the account.
	if mount.NodeStageSecret.Name == "" || mount.NodeStageSecret != req.Backend.Secret {
		attributes[attrAccount] = backend.KnownAccount()
	}
	if mount.NodeStageSecret.Name == "" && attributes[attrAccount] == "" {
		return provider.Mount{}, provider.Invalidf("config.account",
			"is required, since this mount has no Secret to name the account")
	}
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	return mount, nil
}

// locationAttributes leaves out what the driver assumes anyway.
func locationAttributes(backend config.Backend, params Parameters) map[string]string {
	attributes := map[string]string{
		attrAccount:      backend.Account,
		attrServer:       backend.Server,
		"resourceGroup":  backend.ResourceGroup,
		"subscriptionID": backend.SubscriptionID,
	}
	if protocol := params.protocol(); protocol != ProtocolFuse {
		attributes[attrProtocol] = string(protocol)
	}
	if suffix := backend.KnownCloud().Suffix; suffix != config.PublicSuffix {
		attributes[attrSuffix] = suffix
	}
	return attributes
}

func credentialAttributes(backend config.Backend, credential config.Mount) map[string]string {
	switch credential.Auth {
	case config.AuthSAS:
		return map[string]string{attrAuthType: "SAS"}
	case config.AuthServicePrincipal:
		attributes := map[string]string{
			attrAuthType: "SPN", attrPrincipalClientID: credential.ClientID, attrPrincipalTenantID: credential.TenantID,
		}
		if cloud := backend.KnownCloud(); cloud.Suffix != config.PublicSuffix {
			attributes["AzureStorageAADEndpoint"] = cloud.Authority
		}
		return attributes
	case config.AuthManagedIdentity:
		return map[string]string{
			attrAuthType: "MSI", attrIdentityClientID: credential.ClientID,
			attrIdentityResourceID: credential.ResourceID,
		}
	case config.AuthWorkloadIdentity:
		attributes := map[string]string{
			attrWorkloadClientID: credential.ClientID, attrWorkloadTenantID: credential.TenantID,
		}
		if credential.UseToken {
			attributes[attrWorkloadToken] = "true"
		}
		return attributes
	default:
		return nil
	}
}

// blobfuseOnly are the attributes that the driver reads only to log blobfuse in, or to set its flags.
var blobfuseOnly = regexp.MustCompile(`(?i)^(azurestorage.*|keyvault.*|secretname(space)?|msiendpoint|` +
	`get(accountkeyfromsecret|latestaccountkey)|clientid|tenantid|mountwithworkloadidentitytoken|ishnsenabled)$`)

// addedAttributes returns those of the config's attributes that concern a grant. One
// Backend may serve Shares of both protocols.
func addedAttributes(req provider.PlanVolumeRequest, backend config.Backend, params Parameters) map[string]string {
	added := backend.AttributesFor(req.ReadOnly)
	if params.protocol() == ProtocolNFS {
		// Readers mount the same root, whichever credential they would have with blobfuse.
		for key, value := range backend.AttributesFor(false) {
			if driverView(provider.Mount{Attributes: added}).attribute(key) == nil {
				added[key] = value
			}
		}
		maps.DeleteFunc(added, func(key, _ string) bool { return blobfuseOnly.MatchString(key) })
	}
	return added
}

// attributeWarnings names the configured attributes that an existing PV lacks. A PV's attributes cannot change.
func attributeWarnings(wanted map[string]string, current provider.Mount) (warnings []provider.Notice) {
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if !strings.EqualFold(strings.Join(driverView(current).attribute(key), ""), wanted[key]) {
			warnings = append(warnings, provider.Notice{Reason: ReasonAttributeNotApplied,
				Message: "the Backend's attribute " +
					key + " reaches only new PVs; to renew a tenant's, delete its claim while no pod uses it"})
		}
	}
	return warnings
}
