package testbed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Program returns the path of etcd or of a program of Kubernetes, such as
// kubectl, installing it if need be. One in $KUBEBUILDER_ASSETS wins.
// Without micromamba it is compiled from source, which takes many minutes.
func Program(name string) (string, error) {
	if assets := ProgramOverrides(); assets != "" {
		if !exists(assets) {
			return "", fmt.Errorf("KUBEBUILDER_ASSETS names %s, which does not exist: correct or unset it", assets)
		}
		// envtest's archives have no kube-controller-manager, so look further.
		if path := filepath.Join(assets, name); exists(path) {
			return path, nil
		}
	}
	dir, err := InstallConda("kubernetes", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16")
	if _, missing := errors.AsType[*MissingError](err); missing {
		return buildProgram(name)
	}
	return filepath.Join(dir, name), err
}

// ProgramOverrides returns the folder whose programs win in [Program], or "".
func ProgramOverrides() string { return os.Getenv("KUBEBUILDER_ASSETS") }

// buildProgram compiles a program from tools/pinned/kubernetes.
func buildProgram(name string) (string, error) {
	if name == "etcd" {
		dir, err := BuildPinned(name, "kubernetes", "go.etcd.io/etcd/server/v3")
		return filepath.Join(dir, "server"), err
	}
	// Unless it is told, the server calls itself v0.0.0.
	const stamp = "-X k8s.io/component-base/version."
	ldflags := "-ldflags=" + stamp + "gitVersion=v1.37.2 " + stamp + "gitMajor=1 " + stamp + "gitMinor=37"
	dir, err := BuildPinned(name, "kubernetes", ldflags, "k8s.io/kubernetes/cmd/"+name)
	return filepath.Join(dir, name), err
}

// Restic installs restic and age if need be, and returns their folder.
func Restic() (string, error) { return InstallConda("restic", "restic=0.18.1", "age=1.3.1") }

// Helm returns the path of helm, installing it if need be.
func Helm() (string, error) {
	dir, err := InstallConda("helm", "kubernetes-helm=4.2.0")
	if _, missing := errors.AsType[*MissingError](err); missing {
		dir, err = BuildPinned("helm", "helm", "tool")
	}
	return filepath.Join(dir, "helm"), err
}
