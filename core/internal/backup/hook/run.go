package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
)

// Round runs the hooks of one moment, one at a time.
type Round struct {
	Config *rest.Config
	Hooks  *Set
	Moment Moment
	// After is what Done was last told, if the round was interrupted.
	After string
	// Await, if set, returns once a command can run.
	Await func(context.Context, Pod, Command) error
	// Done records that a hook has ended. fatal says that a backup must stop.
	Done func(position string, problems *report.Report, fatal bool) error
}

// Run returns an error only if it is interrupted. Only a pre hook's failure ends it early.
func (r Round) Run(ctx context.Context, pods []Pod) error {
	for _, pod := range pods {
		for i, command := range r.Hooks.Commands(pod, r.Moment) {
			position := fmt.Sprintf("%s%04d", pod.position(), i)
			if position <= r.After {
				continue
			}
			err := r.run(ctx, pod, command)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			problems, severity := &report.Report{}, v1alpha1.SeverityError
			if command.Optional || pod.Leaving {
				severity = v1alpha1.SeverityWarning
			}
			if err != nil {
				problems.Add(severity, pod.String(), r.Moment.describe()+" "+command.Hook, err.Error())
			}
			// A pod that has not started is writing nothing, so the volumes are safe to save.
			fatal := err != nil && r.Moment == PreBackup && !command.Optional && !errors.Is(err, errUnscheduled)
			if err := r.Done(position, problems, fatal); err != nil || fatal {
				return err
			}
		}
	}
	return nil
}

func (m Moment) describe() string {
	if m == PreBackup {
		return "run the pre hook"
	}
	return "run the post hook"
}

var errUnscheduled = errors.New("the pod is on no node yet")

func (r Round) run(ctx context.Context, pod Pod, command Command) error {
	switch {
	case command.Fault != nil:
		return command.Fault
	case r.Await != nil:
		if err := r.Await(ctx, pod, command); err != nil {
			return err
		}
	case !pod.Scheduled:
		return errUnscheduled
	}
	ctx, cancel := context.WithTimeout(ctx, command.Timeout)
	defer cancel()
	// Neither arguments nor output are reported: either may hold a password.
	err := execute(ctx, r.Config, pod, command)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it did not end within %s in container %s", command.Timeout, command.Container)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return fmt.Errorf("container %s: %s", command.Container, commandInURL.ReplaceAllString(err.Error(), ""))
	}
	return nil
}

var commandInURL = regexp.MustCompile(`command=[^&" ]*&?`)

func execute(ctx context.Context, config *rest.Config, pod Pod, command Command) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	target := server.JoinPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "exec")
	target.RawQuery = url.Values{
		"container": {command.Container}, "command": command.Argv, "stdout": {"true"}, "stderr": {"true"},
	}.Encode()
	websocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, target.String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, target)
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: io.Discard, Stderr: io.Discard})
}
