package hook

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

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
	// AnnotatedLimit, if set, bounds the timeout that a pod's annotation asks for.
	AnnotatedLimit time.Duration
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
			problems, fatal := &report.Report{}, false
			if err != nil {
				var severity v1alpha1.Severity
				severity, fatal = r.severityOf(pod, command, err)
				problems.Add(severity, pod.String(), r.Moment.describe()+" "+command.Hook, err.Error())
			}
			if err := r.Done(position, problems, fatal); err != nil || fatal {
				return err
			}
		}
	}
	return nil
}

// severityOf says what a hook's failure costs. A backup stops only for a pre hook of
// its own spec that has run, so that no tenant's pod takes it from the others.
func (r Round) severityOf(pod Pod, command Command, err error) (severity v1alpha1.Severity, fatal bool) {
	if command.Optional || pod.Terminating || errors.Is(err, errIdle) {
		return v1alpha1.SeverityWarning, false
	}
	ran := command.Fault == nil && !errors.Is(err, errStopped)
	return v1alpha1.SeverityError, ran && r.Moment == PreBackup && !command.annotated
}

func (m Moment) describe() string {
	if m == PreBackup {
		return "run the pre hook"
	}
	return "run the post hook"
}

var (
	// errIdle is harmless: such a pod is writing nothing.
	errIdle    = errors.New("it is skipped, since none of the pod's containers is running")
	errStopped = errors.New("it is not running")
)

func (r Round) run(ctx context.Context, pod Pod, command Command) error {
	switch {
	case command.Fault != nil:
		return command.Fault
	case r.Await != nil:
		if err := r.Await(ctx, pod, command); err != nil {
			return err
		}
	case len(pod.running) == 0:
		return errIdle
	case !slices.Contains(pod.running, command.Container):
		return fmt.Errorf("container %s: %w", command.Container, errStopped)
	}
	if command.annotated && r.AnnotatedLimit > 0 {
		command.Timeout = min(command.Timeout, max(r.AnnotatedLimit, defaultTimeout))
	}
	ctx, cancel := context.WithTimeout(ctx, command.Timeout)
	defer cancel()
	// Neither arguments nor output are reported: either may hold a password.
	err := execute(ctx, r.Config, pod, command)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it did not end within %s in container %s", command.Timeout, command.Container)
	}
	if apierrors.IsNotFound(err) && r.Moment != PostRestore {
		return errIdle // The pod has gone since it was listed.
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
