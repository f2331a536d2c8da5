package store

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/orlop-storage/orlop/core/provider"
)

// explain classifies an error by the server's code and status. The SDK's text is left out: it
// holds request ids, and servers repeat keys and signatures in it.
func (s *s3Store) explain(err error) error {
	status := httpStatus(err)
	answer := cmp.Or(apiCode(err), http.StatusText(status), "status "+strconv.Itoa(status))
	fail := func(code provider.Code, remedy string) *provider.Error {
		return provider.Errorf(code, "%s answered %s; %s", s.ID(), s.credentials.Redact(answer), remedy)
	}
	switch answer {
	case "NoSuchBucket":
		// Not CodeNotFound, which would say that one file is absent.
		return fail(provider.CodeUnavailable, "create the bucket, or correct config.url")
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fail(provider.CodeInvalid, "correct the region in config.url")
	case "RequestTimeTooSkewed":
		return fail(provider.CodeUnavailable, "correct the node's clock")
	case "InvalidObjectState":
		return fail(provider.CodeConflict, "bring the file back from its archive storage class")
	case "ExpiredToken", "ExpiredTokenException", "InvalidToken", "InvalidIdentityToken":
		return fail(provider.CodeDenied, "renew the credentials")
	case "SlowDown", "Throttling", "ThrottlingException", "TooManyRequests":
		return fail(provider.CodeThrottled, "Orlop tries again")
	}
	switch {
	case status == http.StatusInsufficientStorage, strings.HasSuffix(answer, "QuotaExceeded"):
		return full(fail(provider.CodeUnavailable, "it is full, so delete old backups or give it more room"))
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fail(provider.CodeDenied, "check the credentials, and that they may list, read, write and delete there")
	case status == http.StatusTooManyRequests:
		return fail(provider.CodeThrottled, "Orlop tries again")
	case status >= http.StatusMultipleChoices:
		return fail(provider.CodeUnavailable, "check the server, and the endpoint in config.url")
	}
	return provider.Errorf(provider.CodeUnavailable, "cannot use %s: %s", s.ID(),
		s.credentials.Redact(connectionFault(err)))
}

func connectionFault(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot look up " + dns.Name
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted, has expired or is for another name; config.caBundle says whom to trust"
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return file.Error()
	}
	return rootCause(err).Error()
}

func apiCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// httpStatus is 0 if no answer came.
func httpStatus(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}
