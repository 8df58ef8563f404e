VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 10m

BINARY := bin/dshbridge$(shell go env GOEXE)
RELEASE := -trimpath -ldflags "-s -w -X main.version=$(VERSION)"

# DSH_VERSION=x has test, demo, bench and soak use that DSH alone: 0.1, 0.2, 0.2-pip, or a version on npm.
export DSH_VERSION

# The packages whose tests depend on which DSH is the host, and so run on 0.1 too.
BOTH_HOSTS := ./cmd/bench ./conformance/delegation ./conformance/plugins ./conformance/reach ./conformance/sessions ./dsh/companion

.PHONY: build test test-windows lint demo bench soak conformance fuzz dist install clean

build:
	CGO_ENABLED=0 go build $(RELEASE) -o $(BINARY) ./cmd/dshbridge

# The test cache cannot see what a built binary or DSH did, hence -count=1.
TEST_FLAGS := -race -count=1 -timeout 45m

# RERUN=1 gives a test that fails a second run, and prints the first failure all the same.
# A browser or a real DSH can miss a deadline on a machine with few cores.
ifdef RERUN
run_tests = go run gotest.tools/gotestsum@v1.13.0 --format standard-quiet --hide-summary skipped \
	--rerun-fails=1 --rerun-fails-run-root-test --rerun-fails-abort-on-data-race --packages "$(1)" -- $(TEST_FLAGS)
else
run_tests = go test $(TEST_FLAGS) $(1)
endif

# The first run is on DSH 0.2, but for the tests that name another host.
test:
	DSHBRIDGE_TEST_REAL=1 $(call run_tests,./...)
ifeq ($(DSH_VERSION),)
	DSHBRIDGE_TEST_REAL=1 DSH_VERSION=0.1 $(call run_tests,$(BOTH_HOSTS))
endif

test-windows:
	bash .ci/wine -timeout 15m ./...

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not gofmt'd: $$unformatted"; exit 1; }
	go mod tidy -diff
	GOOS=linux go vet ./...
	GOOS=darwin go vet ./...
	GOOS=windows go vet ./...
	golangci-lint run
	actionlint
	bash .ci/typecheck

demo bench: build
	DSHBRIDGE_BIN=$(BINARY) go run ./cmd/$@

soak:
	DSHBRIDGE_TEST_REAL=1 DSHBRIDGE_SOAK_TURNS=10000 go test -count=1 -run Soak -timeout 60m -v ./conformance/chaos

conformance:
	go run ./conformance/protocol

# go test fuzzes one target at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		tests=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$tests" | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

dist:
	rm -rf dist
	go run ./cmd/release $(VERSION) dist

# Into PREFIX/bin if that is given, else where go install puts commands. zsh leaves a ~ to us.
install: BINDIR ?= $(if $(PREFIX),$(patsubst ~/%,$(HOME)/%,$(PREFIX))/bin,$(or $(shell go env GOBIN),$(shell go env GOPATH | cut -d: -f1)/bin))
install: build
	mkdir -p "$(DESTDIR)$(BINDIR)"
	install -m 755 $(BINARY) "$(DESTDIR)$(BINDIR)"

clean:
	rm -rf bin dist
