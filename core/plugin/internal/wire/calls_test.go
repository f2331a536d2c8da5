package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/orlop-storage/orlop/core/provider"
)

// stub answers with what a test gives it. Its other methods panic.
type stub struct {
	everything
	fail     func() error
	results  []provider.VolumeResult
	body     io.ReadCloser
	received func(io.Reader) error
}

func (s stub) EnsureVolumes(context.Context, provider.EnsureVolumesRequest) (provider.EnsureVolumesResponse, error) {
	return provider.EnsureVolumesResponse{Results: s.results}, nil
}

func (s stub) PlanHost(context.Context, provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	return provider.PlanHostResponse{}, s.fail()
}

func (s stub) Render(_ context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	return provider.RenderResponse{Objects: []provider.Rendered{{Object: req.Source}}}, nil
}

func (s stub) CopyOut(context.Context, provider.CopyOutRequest) (provider.CopyOutResponse, error) {
	return provider.CopyOutResponse{Bytes: 7, Body: s.body}, nil
}

func (s stub) PutFile(_ context.Context, req provider.PutFileRequest) (provider.PutFileResponse, error) {
	return provider.PutFileResponse{}, s.received(req.Body)
}

func connect(t *testing.T, p provider.Provider) *Client {
	t.Helper()
	listener, server := bufconn.Listen(1<<20), NewServer(p)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:memory",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes)),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return listener.DialContext(ctx)
		}))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return NewClient(conn)
}

const secret = "s3cret+key/=="

var login = provider.Backend{Credentials: provider.Credentials{"key": secret}}

// failing returns what the host makes of a method that ends as fail does.
func failing(t *testing.T, fail func() error) error {
	t.Helper()
	req := provider.PlanHostRequest{Secrets: []provider.ArraySecret{{}, {Credentials: login.Credentials}}}
	_, err := connect(t, stub{fail: fail}).PlanHost(t.Context(), req)
	return err
}

func TestErrorsArriveWhole(t *testing.T) {
	sent := &provider.Error{
		Code: provider.CodeThrottled, Message: "slow down", Field: "config.rate", RetryAfter: 1500 * time.Millisecond,
	}
	assert.Equal(t, sent, failing(t, func() error { return sent }))

	wrapped := failing(t, func() error { return fmt.Errorf("list hosts: %w", sent) })
	assert.EqualError(t, wrapped, "list hosts: config.rate: slow down")
	cause, _ := errors.AsType[*provider.Error](wrapped)
	assert.Equal(t, sent, cause)
}

func TestErrorsKeepTheCodeThatTheyHaveInProcess(t *testing.T) {
	for _, sent := range []error{
		errors.New("plain"), io.EOF, context.DeadlineExceeded, provider.Errorf(provider.CodeUnavailable, "no route"),
	} {
		assert.Equal(t, &provider.Error{Code: provider.CodeOf(sent), Message: sent.Error()},
			failing(t, func() error { return sent }))
	}
	claimsDown := failing(t, func() error { return provider.Errorf(provider.CodeProviderDown, "down") })
	assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(claimsDown),
		"only the host may say that a provider is down")
}

func TestCredentialsLeaveNoErrorText(t *testing.T) {
	for name, fail := range map[string]func() error{
		"plain": func() error { return errors.New("bad key " + secret) },
		"wrapped": func() error {
			return fmt.Errorf("%s: %w", secret, provider.Invalidf(secret, "is s3cret%%2Bkey%%2F%%3D%%3D\xff"))
		},
		"panic": func() error { panic(secret) },
	} {
		err := failing(t, fail)
		cause, ok := errors.AsType[*provider.Error](err)
		require.True(t, ok, name)
		assert.Contains(t, err.Error(), "[redacted]", name)
		assert.NotContains(t, err.Error()+cause.Error(), "s3cret", name)
	}

	client := connect(t, stub{
		results: []provider.VolumeResult{{Err: provider.Errorf(provider.CodeDenied, "\xff%s", secret)}},
	})
	resp, err := client.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{Backend: login})
	require.NoError(t, err)
	assert.Equal(t, "?[redacted]", resp.Results[0].Err.Message)
}

func TestMessagesMayExceedGRPCsDefaultLimit(t *testing.T) {
	source := bytes.Repeat([]byte("x"), 8<<20)

	resp, err := connect(t, stub{}).Render(t.Context(), provider.RenderRequest{Source: source})

	require.NoError(t, err)
	assert.Len(t, resp.Objects[0].Object, len(source))
}

func TestTextThatIsNotUTF8IsInvalid(t *testing.T) {
	_, err := connect(t, stub{}).DeleteFile(t.Context(), provider.DeleteFileRequest{Key: "\xff"})

	assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
}

// readFailures are the ways in which a body can fail that most resemble its end.
func readFailures() []error {
	return []error{io.ErrUnexpectedEOF, fmt.Errorf("read: %w", io.EOF), errors.New("bad key " + secret)}
}

func assertNoEnd(t *testing.T, err error) {
	t.Helper()
	assert.Error(t, err)
	assert.NotErrorIs(t, err, io.EOF)
	assert.NotErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestAFailedDownloadIsNoEndOfFile(t *testing.T) {
	for _, failure := range readFailures() {
		body := io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(failure)))
		resp, err := connect(t, stub{body: body}).CopyOut(t.Context(), provider.CopyOutRequest{Backend: login})
		require.NoError(t, err)

		data, err := io.ReadAll(resp.Body)

		assert.Equal(t, "half", string(data))
		assertNoEnd(t, err)
		assert.NotContains(t, err.Error(), secret)
	}
}

func TestAFailedUploadIsNoEndOfFile(t *testing.T) {
	for _, failure := range readFailures() {
		seen := make(chan error, 1)
		client := connect(t, stub{received: func(body io.Reader) error {
			_, err := io.ReadAll(body)
			seen <- err
			return nil
		}})

		_, err := client.PutFile(t.Context(), provider.PutFileRequest{
			Body: io.MultiReader(strings.NewReader("half"), iotest.ErrReader(failure)),
		})

		assert.ErrorIs(t, err, failure)
		assertNoEnd(t, <-seen)
	}
}

type endless struct{ closed chan struct{} }

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func (e endless) Close() error {
	close(e.closed)
	return nil
}

func TestARefusalEndsAnUpload(t *testing.T) {
	refusal := provider.Errorf(provider.CodeDenied, "no")
	client := connect(t, stub{received: func(io.Reader) error { return refusal }})

	_, err := client.PutFile(t.Context(), provider.PutFileRequest{Body: endless{}})

	assert.Equal(t, refusal, err)
}

func TestClosingADownloadClosesTheProvidersBody(t *testing.T) {
	body := endless{closed: make(chan struct{})}
	resp, err := connect(t, stub{body: body}).CopyOut(t.Context(), provider.CopyOutRequest{})
	require.NoError(t, err)
	assert.Equal(t, int64(7), resp.Bytes)

	require.NoError(t, resp.Body.Close())

	<-body.closed
	_, err = io.ReadAll(resp.Body)
	assertNoEnd(t, err)
}

func TestABodyIsAWellBehavedReader(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 60_000)
	body := io.NopCloser(iotest.DataErrReader(bytes.NewReader(content)))
	resp, err := connect(t, stub{body: body}).CopyOut(t.Context(), provider.CopyOutRequest{})
	require.NoError(t, err)

	assert.NoError(t, iotest.TestReader(resp.Body, content))
}
