package store

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"testing"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

// answered is the SDK's error for a server's answer. The code is "" if the body had none.
func answered(status int, code string) error {
	cause := errors.New("the server's own text")
	if code != "" {
		cause = &smithy.GenericAPIError{Code: code, Message: cause.Error()}
	}
	response := &smithyhttp.Response{Response: &http.Response{StatusCode: status}}
	return &smithy.OperationError{Err: &smithyhttp.ResponseError{Response: response, Err: cause}}
}

func TestExplain(t *testing.T) {
	const secret = "the-secret-key"
	store := &s3Store{place: s3Place{bucket: "b"}, credentials: provider.Credentials{"AWS_SECRET_ACCESS_KEY": secret}}
	for _, c := range []struct {
		err  error
		code provider.Code
		text string
		full bool
	}{
		{answered(404, "NoSuchBucket"), provider.CodeUnavailable, "s3://b answered NoSuchBucket; create", false},
		{answered(301, "PermanentRedirect"), provider.CodeInvalid, "correct the region", false},
		{answered(400, "AuthorizationHeaderMalformed"), provider.CodeInvalid, "correct the region", false},
		{answered(403, "RequestTimeTooSkewed"), provider.CodeUnavailable, "clock", false},
		{answered(403, "InvalidObjectState"), provider.CodeConflict, "archive storage class", false},
		{answered(400, "ExpiredToken"), provider.CodeDenied, "renew the credentials", false},
		{answered(503, "SlowDown"), provider.CodeThrottled, "tries again", false},
		{answered(429, ""), provider.CodeThrottled, "answered Too Many Requests", false},
		{answered(507, "XMinioStorageFull"), provider.CodeUnavailable, "it is full", true},
		{answered(403, "QuotaExceeded"), provider.CodeUnavailable, "it is full", true},
		{answered(403, "AccessDenied"), provider.CodeDenied, "check the credentials", false},
		{answered(401, ""), provider.CodeDenied, "answered Unauthorized", false},
		{answered(403, secret), provider.CodeDenied, "answered [redacted]", false},
		{answered(502, ""), provider.CodeUnavailable, "answered Bad Gateway; check the server", false},
		{answered(520, ""), provider.CodeUnavailable, "answered status 520; check the server", false},
		{&net.DNSError{Name: "s3.test"}, provider.CodeUnavailable, "cannot look up s3.test", false},
		{&tls.CertificateVerificationError{Err: fs.ErrInvalid}, provider.CodeUnavailable, "config.caBundle", false},
		{&fs.PathError{Op: "open", Path: "/token", Err: fs.ErrNotExist}, provider.CodeUnavailable, "/token", false},
		{errors.New("reset " + secret), provider.CodeUnavailable, "cannot use s3://b: reset [redacted]", false},
	} {
		t.Run(c.text, func(t *testing.T) {
			var got *provider.Error
			require.ErrorAs(t, store.explain(fmt.Errorf("the SDK's own text: %w", c.err)), &got)
			assert.Equal(t, c.code, got.Code)
			assert.Equal(t, c.full, got.Full)
			assert.Contains(t, got.Error(), c.text)
			assert.NotContains(t, got.Error(), "own text")
		})
	}
}
