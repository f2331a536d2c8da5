package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

// Refusal is an error that the array's command line reported.
type Refusal struct {
	Command string
	// Code is such as "5754E", or empty if the array has no such command.
	Code string
	Text string
}

// The codes that callers handle one by one.
const (
	CodeNameExists    = "6035E"
	CodeUnknownOption = "5709E"
)

var classes = map[provider.Code][]string{
	provider.CodeNotFound: {"5753E", "5754E", "5804E", "5868E"},
	provider.CodeConflict: {CodeNameExists, "5867E", "6578E", "6581E", "9328E"},
	provider.CodeDenied:   {"6253E"},
	provider.CodeInUse:    {"5840E", "5871E", "8587E", "9331E"},
	provider.CodeInvalid: {
		"5701E", "5703E", "5707E", "5713E", "5729E", "5738E", "5741E", "6017E", "6527E", "9699E",
	},
	provider.CodeUnsupported: {"", CodeUnknownOption, "6051E", "7205E"},
}

func (r *Refusal) Error() string { return fmt.Sprintf("the array refused %s: %s", r.Command, r.Text) }

// Unwrap gives the refusal a [provider.Code]. A code that is not known here
// counts as internal, and so is retried.
func (r *Refusal) Unwrap() error {
	for class, codes := range classes {
		if slices.Contains(codes, r.Code) {
			return provider.Errorf(class, "%v", r)
		}
	}
	return provider.Errorf(provider.CodeInternal, "%v", r)
}

// Refused returns the refusal in err, if the command surely did nothing. After
// any other error, a warning included, a write may have happened.
func Refused(err error) (*Refusal, bool) {
	refusal, ok := errors.AsType[*Refusal](err)
	return refusal, ok && !strings.HasSuffix(refusal.Code, "W")
}

var cliMessage = regexp.MustCompile(`CMMVC(\d{4}[EW])[^\n<]{0,300}`)

// parseRefusal finds a CLI message in a body of any form, or returns nil.
func parseRefusal(command string, body []byte) *Refusal {
	text := string(body)
	// The body is mostly a JSON string. Any other is searched as it is.
	_ = json.Unmarshal(body, &text)
	match := cliMessage.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	return &Refusal{Command: command, Code: match[1], Text: strings.TrimSpace(match[0])}
}

func throttled(after time.Duration) error {
	err := provider.Errorf(provider.CodeThrottled, "the array is throttling requests; "+
		"its other clients share its limit, so lower config.commandsPerSecond if this lasts")
	err.RetryAfter = after
	return err
}

// unreachable describes a failure to get an answer. Go's own text holds local
// port numbers, which would make the same failure look new each time.
func unreachable(address string, err error) error {
	cause := "the connection broke"
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, context.Canceled) {
		cause = "it did not answer in time"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		cause = errno.Error()
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		cause = "its name does not resolve"
	}
	return provider.Errorf(provider.CodeUnavailable,
		"cannot reach the array at %s: %s; its REST port must be open to Orlop, though IBM's driver needs only SSH",
		address, cause)
}
