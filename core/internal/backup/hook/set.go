package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
	"github.com/orlop-storage/orlop/core/internal/quantity"
)

const defaultTimeout = 30 * time.Second

// Moment is when hooks run. Its value starts their annotations.
type Moment string

// The moments.
const (
	PreBackup   Moment = "pre.hook.backup"
	PostBackup  Moment = "post.hook.backup"
	PostRestore Moment = "post.hook.restore"
	initRestore Moment = "init.hook.restore"
)

// Command is one program to run in one container.
type Command struct {
	// Hook is the hook's name, for messages.
	Hook      string
	Container string
	Argv      []string
	// Optional makes a failure a warning.
	Optional bool
	Timeout  time.Duration
	// Wait limits the wait for the container after a restore. Zero is the default.
	Wait time.Duration
	// WaitForReady has that wait last until the container is ready, too.
	WaitForReady bool
	// Fault is why the command cannot run.
	Fault error
	// annotated says that the pod's owner wrote it, and not the spec's.
	annotated bool
}

// Init is the init containers that a pod gains.
type Init struct {
	Containers []json.RawMessage
	// Timeout is how long to wait for them, or zero.
	Timeout time.Duration
}

// Set is the hooks of one Backup or Restore.
type Set struct {
	scopes []scope
	alias  func(kube.Key) kube.Key
}

// WithAlias returns a set whose filters also match objects by another name, so
// that a Restore's hooks may use the names in the backup or those restored.
func (s *Set) WithAlias(alias func(kube.Key) kube.Key) *Set {
	return &Set{scopes: s.scopes, alias: alias}
}

type scope struct {
	filter   *selection.Filter
	lenient  bool
	commands map[Moment][]Command
	init     Init
}

// ForBackup compiles a Backup's hooks, or returns all that is wrong with them.
func ForBackup(spec v1alpha1.BackupHooks) (*Set, []string) {
	set, faults := &Set{}, []string(nil)
	for _, hook := range spec.Resources {
		s := newScope(hook.HookScope, &faults)
		for moment, steps := range map[Moment][]v1alpha1.BackupHookStep{PreBackup: hook.Pre, PostBackup: hook.Post} {
			for _, step := range steps {
				s.commands[moment] = append(s.commands[moment], commandOf(hook.Name, step.Exec))
			}
		}
		set.scopes = append(set.scopes, s)
	}
	return set, faults
}

// ForRestore is ForBackup for a Restore.
func ForRestore(spec v1alpha1.RestoreHooks) (*Set, []string) {
	set, faults := &Set{}, []string(nil)
	for _, hook := range spec.Resources {
		s := newScope(hook.HookScope, &faults)
		for _, step := range hook.Post {
			if step.Exec != nil {
				command := commandOf(hook.Name, step.Exec.ExecHook)
				command.Wait = step.Exec.WaitTimeout.Or(0)
				s.commands[PostRestore] = append(s.commands[PostRestore], command)
			}
			if step.Init == nil {
				continue
			}
			s.init.Timeout += step.Init.Timeout.Or(0)
			for i, container := range step.Init.InitContainers {
				if err := checkContainer(container.Raw); err != nil {
					faults = append(faults, fmt.Sprintf("hook %s: initContainers[%d]: %v", hook.Name, i, err))
				}
				s.init.Containers = append(s.init.Containers, container.Raw)
			}
		}
		set.scopes = append(set.scopes, s)
	}
	return set, faults
}

func checkContainer(raw []byte) error {
	var container corev1.Container
	if err := quantity.CheckJSON(raw, &container); err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(raw, &container)
	switch {
	case err != nil:
		return err
	case len(unknown) > 0:
		return unknown[0]
	case container.Name == "" || container.Image == "":
		return errors.New("a container needs a name and an image")
	}
	return nil
}

func newScope(spec v1alpha1.HookScope, faults *[]string) scope {
	filter, found := selection.Compile(spec.Filters, nil, spec.LabelSelector)
	if len(found) == 0 {
		unknown, _ := filter.UnknownKinds(append([]*kube.Resource{kube.Pod}, kube.Workloads...))
		for _, kind := range unknown {
			found = append(found, fmt.Sprintf("the kind %q is neither Pod nor a workload", kind))
		}
	}
	for _, fault := range found {
		*faults = append(*faults, "hook "+spec.Name+": "+fault)
	}
	return scope{filter: filter, lenient: spec.ContinueHookIfContainerNotFound, commands: map[Moment][]Command{}}
}

func commandOf(name string, spec v1alpha1.ExecHook) Command {
	return Command{
		Hook: name, Container: spec.Container, Argv: spec.Command,
		Optional: spec.OnError == v1alpha1.HookErrorContinue, Timeout: spec.Timeout.Or(defaultTimeout),
	}
}

func (s *Set) scopesOf(pod Pod) []scope {
	lineage := slices.Clone(pod.Lineage)
	if s.alias != nil {
		for _, m := range pod.Lineage {
			other := s.alias(kube.Key{Resource: m.Resource.ID, Namespace: m.Namespace, Name: m.Name})
			lineage = append(lineage, Member{Resource: m.Resource, Namespace: other.Namespace, Name: other.Name})
		}
	}
	return slices.DeleteFunc(slices.Clone(s.scopes), func(s scope) bool {
		included := func(m Member) bool {
			return s.filter.CoversNamespace(m.Namespace) && s.filter.Includes(m.Resource, m.Name)
		}
		excluded := func(m Member) bool {
			return s.filter.ExcludesNamespace(m.Namespace) || s.filter.Excludes(m.Resource, m.Name)
		}
		return !s.filter.MatchesLabels(pod.Labels) || !slices.ContainsFunc(lineage, included) ||
			slices.ContainsFunc(lineage, excluded)
	})
}

// Commands returns what to run in a pod at a moment. Its annotations override the spec.
func (s *Set) Commands(pod Pod, moment Moment) []Command {
	if command, ok := annotatedCommand(pod.Annotations, moment); ok {
		return []Command{pod.chooseContainer(command)}
	}
	var commands []Command
	for _, scope := range s.scopesOf(pod) {
		for _, command := range scope.commands[moment] {
			if command = pod.chooseContainer(command); command.Fault == nil || !scope.lenient {
				commands = append(commands, command)
			}
		}
	}
	return commands
}

func (p Pod) chooseContainer(command Command) Command {
	if command.Container == "" && len(p.Containers) > 0 {
		command.Container = p.Containers[0]
	}
	if !slices.Contains(p.Containers, command.Container) {
		command.Fault = cmp.Or(command.Fault, fmt.Errorf("the pod has no container %q", command.Container))
	}
	return command
}

// Init returns the init containers that a restored pod gains.
func (s *Set) Init(pod Pod) (Init, error) {
	if added, ok, err := annotatedInit(pod.Annotations); ok {
		return added, err
	}
	var added Init
	for _, scope := range s.scopesOf(pod) {
		added.Containers = append(added.Containers, scope.init.Containers...)
		added.Timeout += scope.init.Timeout
	}
	return added, nil
}
