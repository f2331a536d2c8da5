package wire

import (
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/orlop-storage/orlop/core/plugin/internal/providerv1"
	"github.com/orlop-storage/orlop/core/provider"
)

// toStatus carries a provider's error whole: its text as the status's message,
// and its provider.Error as a detail. The gRPC code is always Unknown, which
// keeps a backend's outage apart from a failure of the connection.
func toStatus(err error, request proto.Message) error {
	coded, ok := errors.AsType[*provider.Error](err)
	if !ok {
		coded = &provider.Error{Code: provider.CodeOf(err), Message: err.Error()}
	}
	clean := *coded
	clean.Message, clean.Field = redact(coded.Message, request), redact(coded.Field, request)
	detail := &pb.Error{}
	if err := encode(clean, detail); err != nil {
		return err
	}
	failure, err := status.New(codes.Unknown, redact(err.Error(), request)).WithDetails(detail)
	if err != nil {
		return err
	}
	return failure.Err()
}

// FromStatus returns the provider's error that a gRPC status stands for. Other
// errors, and nil, stay as they are.
func FromStatus(err error) error {
	failure, ok := status.FromError(err)
	if err == nil || !ok {
		return err
	}
	for _, detail := range failure.Details() {
		if detail, ok := detail.(*pb.Error); ok {
			return fromDetail(detail, failure.Message())
		}
	}
	code := provider.CodeInternal
	switch failure.Code() {
	case codes.Unimplemented:
		code = provider.CodeUnsupported
	case codes.Unavailable:
		code = provider.CodeProviderDown
	case codes.DeadlineExceeded, codes.Canceled:
		code = provider.CodeUnavailable
	default:
	}
	return &provider.Error{Code: code, Message: failure.Message()}
}

func fromDetail(detail *pb.Error, text string) error {
	coded := decode[provider.Error](detail)
	switch coded.Code {
	case "":
		coded.Code = provider.CodeInternal
	case provider.CodeProviderDown:
		// Whatever is down, it is not the process that just answered.
		coded.Code = provider.CodeUnavailable
	default:
	}
	if text == "" || text == coded.Error() {
		return &coded
	}
	return &wrappedError{text: text, cause: &coded}
}

// wrappedError keeps the text that a provider put around a provider.Error.
type wrappedError struct {
	text  string
	cause *provider.Error
}

func (e *wrappedError) Error() string { return e.text }
func (e *wrappedError) Unwrap() error { return e.cause }

// redact returns text without any of the request's credentials, as valid UTF-8.
func redact(text string, request proto.Message) string {
	walk(request.ProtoReflect(), func(message proto.Message) {
		if holder, ok := message.(interface{ GetCredentials() map[string][]byte }); ok {
			credentials := provider.Credentials{}
			for key, value := range holder.GetCredentials() {
				credentials[key] = string(value)
			}
			text = credentials.Redact(text)
		}
	})
	return strings.ToValidUTF8(text, "?")
}

// redactResults cleans the errors and notices inside a response.
func redactResults(response, request proto.Message) {
	walk(response.ProtoReflect(), func(message proto.Message) {
		switch result := message.(type) {
		case *pb.Error:
			result.Message, result.Field = redact(result.GetMessage(), request), redact(result.GetField(), request)
		case *pb.VolumeResult:
			result.Pending = redact(result.GetPending(), request)
		case *pb.Notice:
			result.Message = redact(result.GetMessage(), request)
		}
	})
}

// walk visits message and every message inside it.
func walk(message protoreflect.Message, visit func(proto.Message)) {
	visit(message.Interface())
	for field, value := range message.Range {
		switch {
		case field.Message() == nil || field.IsMap():
		case field.IsList():
			for i := range value.List().Len() {
				walk(value.List().Get(i).Message(), visit)
			}
		default:
			walk(value.Message(), visit)
		}
	}
}
