package account

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"

	"github.com/orlop-storage/orlop/core/provider"
)

// deletionTime is the least that Azure takes to free a container's name.
const deletionTime = 30 * time.Second

var remedies = map[bloberror.Code]string{
	bloberror.AuthenticationFailed:        "the key, SAS or token is wrong or has expired",
	bloberror.InvalidAuthenticationInfo:   "the key, SAS or token is wrong or has expired",
	bloberror.NoAuthenticationInformation: "the account did not accept the credential",
	bloberror.AuthorizationFailure:        "check the credential, and that the account's firewall lets Orlop in",
	bloberror.AuthorizationPermissionMismatch: "the identity needs the role Storage Blob Data Contributor, " +
		"or the SAS more permissions",
	"KeyBasedAuthenticationNotPermitted": "the account refuses keys; use a service principal or an identity",
	bloberror.AccountIsDisabled:          "enable the account or its subscription",
	bloberror.ContainerBeingDeleted:      "the name is free again once Azure has finished",
	bloberror.ResourceNotFound:           "check the account's name and the endpoint",
	bloberror.BlobArchived:               "move the blob out of the archive tier",
	bloberror.ConditionNotMet:            "it has changed since it was read, and will be read again",
	bloberror.LeaseAlreadyPresent:        "someone holds a lease on it",
	bloberror.ServerBusy:                 "Orlop is slowing down",
}

var (
	errorCode = regexp.MustCompile(`^\w{1,80}$`)
	entraCode = regexp.MustCompile(`AADSTS\d+`)
)

// Explain turns the SDK's error into Orlop's; action completes "cannot". It
// quotes nothing from the SDK, whose text holds request ids, times and URLs
// with a SAS.
func (a *Account) Explain(action string, err error) *provider.Error {
	if coded, ok := errors.AsType[*provider.Error](err); ok {
		return coded
	}
	return a.phrase(action, a.classify(err))
}

func (a *Account) phrase(action string, cause *provider.Error) *provider.Error {
	cause.Message = "account " + a.login.Account + ": cannot " + action + ": " + cause.Message
	return cause
}

func (a *Account) classify(err error) *provider.Error {
	if refusal, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok {
		return a.classifyLogin(refusal)
	}
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return classifyResponse(response)
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return provider.Errorf(provider.CodeDenied, "the token file %s cannot be read", a.login.TokenFile)
	}
	return provider.Errorf(provider.CodeUnavailable, "%s %s", a.login.URL, networkFault(err))
}

func (a *Account) classifyLogin(refusal *azidentity.AuthenticationFailedError) *provider.Error {
	who := strings.TrimSpace(string(a.login.Auth) + " " + a.login.ClientID)
	response := refusal.RawResponse
	switch {
	case response == nil && a.login.TokenFile != "" && strings.Contains(refusal.Error(), a.login.TokenFile):
		return provider.Errorf(provider.CodeDenied, "the token file %s cannot be read", a.login.TokenFile)
	case response == nil:
		return provider.Errorf(provider.CodeUnavailable,
			"no token for %s: the authority gave no usable answer; check tenantID, authorityHost and caBundle", who)
	case response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError:
		return provider.Errorf(provider.CodeUnavailable, "no token for %s: the authority answered %d", who,
			response.StatusCode)
	}
	answer := strings.TrimSpace(strconv.Itoa(response.StatusCode) + " " + entraCode.FindString(refusal.Error()))
	return provider.Errorf(provider.CodeDenied,
		"the login of %s was refused (%s); check its ids and its secret or federation", who, answer)
}

func classifyResponse(response *azcore.ResponseError) *provider.Error {
	status, code := response.StatusCode, bloberror.Code(response.ErrorCode)
	cause := provider.Errorf(provider.CodeInternal, "Azure answered %d", status)
	if errorCode.MatchString(response.ErrorCode) {
		cause.Message += " " + response.ErrorCode
	}
	if remedy := remedies[code]; remedy != "" {
		cause.Message += "; " + remedy
	}
	switch {
	case code == bloberror.ContainerBeingDeleted:
		cause.Code, cause.RetryAfter = provider.CodeInUse, deletionTime
	case strings.HasPrefix(string(code), "Lease") || code == "DirectoryIsNotEmpty":
		cause.Code = provider.CodeInUse
	case status == http.StatusUnauthorized || status == http.StatusForbidden ||
		code == bloberror.InvalidAuthenticationInfo:
		// That code can come with 400 as well.
		cause.Code = provider.CodeDenied
	case status == http.StatusNotFound:
		cause.Code = provider.CodeNotFound
	case status == http.StatusConflict:
		cause.Code = provider.CodeConflict
	case status == http.StatusPreconditionFailed:
		// A lease, or a change by someone else in mid-call.
		cause.Code = provider.CodeInUse
	case status == http.StatusTooManyRequests || code == bloberror.ServerBusy:
		cause.Code, cause.RetryAfter = provider.CodeThrottled, retryAfter(response.RawResponse)
	case status == http.StatusInsufficientStorage:
		cause.Code, cause.Full = provider.CodeUnavailable, true
		cause.Message += "; it is full, so delete old backups or give it more room"
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		cause.Code, cause.RetryAfter = provider.CodeUnavailable, retryAfter(response.RawResponse)
	case status == http.StatusBadRequest:
		cause.Code = provider.CodeInvalid
	}
	return cause
}

func retryAfter(response *http.Response) time.Duration {
	if response == nil {
		return 0
	}
	seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	if err != nil {
		return 0
	}
	return min(time.Duration(seconds)*time.Second, time.Minute)
}

func networkFault(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "has no address; check the account's name, the cloud and DNS"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "has a certificate that cannot be verified; set config.caBundle if its issuer is private"
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "refused the connection"
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, context.Canceled) {
		return "did not answer in time"
	}
	return "broke the connection, or does not answer as a blob service does"
}
