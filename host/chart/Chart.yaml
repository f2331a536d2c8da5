apiVersion: v2
name: orlop
description: Runs a Kubernetes cluster's storage plumbing from one controller
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.32.0-0"
home: https://github.com/orlop-storage/orlop
