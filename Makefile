# Every target, and the testbed, builds with these settings, so that they share
# one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(GOFLAGS)) -trimpath
ORLOP_CACHE ?= .cache
override ORLOP_CACHE := $(if $(filter /%,$(ORLOP_CACHE)),,$(CURDIR)/)$(ORLOP_CACHE)
export ORLOP_CACHE

TOOLS := $(ORLOP_CACHE)/bin
# tools comes last, since it generates the chart and the API reference from what the others generate.
MODULES := core host examples $(wildcard providers/*) tools
# The packages that test and lint cover, and more flags for go test.
PKGS ?= $(MODULES:%=./%/...)
TESTFLAGS ?=
# The pure packages that decide what the controllers do. unit and test check their coverage.
export PLANNERS := ./core/internal/share/plan ./core/internal/source/rendering ./core/internal/source/changes \
	./core/internal/arrayhost/hostplan ./providers/ceph/internal/driver ./providers/ceph/internal/csiconfig \
	./providers/azure-blob/internal/plan ./providers/azure-blob/internal/kubeflow \
	./providers/aws-identity/internal/webhook ./providers/ibm-block/internal/plan ./providers/ibm-block/internal/legacy
PREFIX ?= /usr/local
BENCHFLAGS ?=
FUZZTIME ?= 2m
NODECTL ?= bin/nodectl

.PHONY: help build setup unit test race fuzz chaos bench lint generate tidy demo dev node
.PHONY: install dist image tag clean go

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' Makefile

build: go ## Build bin/orlop and bin/orlop-provider-<name>
	go build -o bin/ ./host/cmd/... $(patsubst %,./%/...,$(wildcard providers/*/cmd))

setup: go ## Install the servers that the tests need into the cache
	go run ./tools/cmd/testbed

# Go's test cache skips the packages that have not changed.
unit: go ## Run the tests that need no server, and check the planners' coverage
	tools/scripts/test --unit "$(PKGS)" -vet=off $(TESTFLAGS)

# Go runs as many packages at once as there are cores. Its test cache does not see
# the programs that end-to-end tests run, hence -count=1. lint does the vetting.
test: build setup ## Run every module's tests, end-to-end ones included
	tools/scripts/test "$(PKGS)" -count=1 -vet=off -timeout=30m $(TESTFLAGS)

race: setup ## Run the tests, and the programs that they start, under the race detector (needs a C compiler)
	CGO_ENABLED=1 GOFLAGS="$$GOFLAGS -race" tools/scripts/test "$(PKGS)" -count=1 -vet=off -timeout=60m $(TESTFLAGS)

fuzz: go ## Run each fuzz target for FUZZTIME
	tools/scripts/fuzz $(FUZZTIME)

chaos: build setup ## Inject FAULTS faults, drawn from SEED, and check what docs/reliability.md promises
	mkdir -p bin/chaos
	go test -count=1 -vet=off -timeout=0 -v -artifacts -outputdir "$(CURDIR)/bin/chaos" ./tools/e2e/chaos \
		-run TestChaos -faults $(or $(FAULTS),1000) -seed $(or $(SEED),1) -quiet-checks 22 $(TESTFLAGS)

bench: build setup ## Measure speed and memory, print a table and write bench.json
	go build -o bin/test/ ./tools/cmd/bench
	bin/test/bench $(BENCHFLAGS)

GENERATORS := tool-controller-gen tool-buf

lint: tool-golangci-lint $(GENERATORS) ## Run golangci-lint and go vet, and check that generated files are current
	"$(TOOLS)/golangci-lint" run $(PKGS)
	go vet $(PKGS)
	PATH="$(TOOLS):$$PATH" tools/scripts/check-generated go generate $(PKGS)

generate: $(GENERATORS) ## Write CRDs, deepcopy and protobuf code, the chart's CRDs and rights, and docs/reference
	PATH="$(TOOLS):$$PATH" go generate $(PKGS)

tidy: go ## Tidy every module's go.mod and go.sum
	tools/scripts/tidy

demo: build ## Run Orlop on a real control plane, and show and check what it does
	go build -o bin/test/ ./tools/cmd/demo
	@bin/test/demo

dev: build ## Run the demo and stay up, printing a kubeconfig path
	go build -o bin/test/ ./tools/cmd/demo
	@bin/test/demo -stay

# With exec the program is make's own child, and so can tell when make is killed.
node: go ## Run Orlop on a real node until Ctrl-C, with bin/nodectl as its kubectl (needs root)
	go build -o bin/test/ ./tools/cmd/node
	@exec bin/test/node -nodectl "$(NODECTL)"

install: go ## Put orlop and its plugins in PREFIX/bin
	go run ./tools/cmd/release install "$(DESTDIR)$(PREFIX)/bin"

dist: go ## Write release archives to dist/, for this machine or for PLATFORMS=linux/arm64,darwin/arm64
	go run ./tools/cmd/release dist --platforms "$(PLATFORMS)"

image: go ## Write the image to dist/image, for amd64 and arm64 or for PLATFORMS; PUSH=REPOSITORY:TAG pushes it
	go run ./tools/cmd/release image --platforms "$(PLATFORMS)" --push "$(PUSH)"

tag: go ## Tag every module as VERSION
	go run ./tools/cmd/release tag "$(VERSION)"

clean: ## Remove bin/, dist/ and the checkout's .cache/
	rm -rf bin dist .cache

# Go leaves a program alone if it is current.
tool-%: go
	GOWORK=off go -C tools/pinned/$* build -o "$(TOOLS)/" tool

go:
	@command -v go >/dev/null || { echo "go is missing: install Go 1.26 or later from https://go.dev/dl" >&2; exit 1; }
