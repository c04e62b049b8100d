GO ?= go
STATICCHECK := honnef.co/go/tools/cmd/staticcheck@v0.8.2

# With no paths in what Go compiles, the fresh clones that the tests build share its cache.
export GOFLAGS := $(shell $(GO) env GOFLAGS) -trimpath

# The recorded runs and user cases are other people's files, so they live outside the repository.
SHARED ?= ../shared
EXCEPTIONS := $(wildcard t/conformance-exceptions.tsv)

# The race detector is slow, so it runs only on the programs, the slot provider, and the internal
# packages that start goroutines in their code or their tests.
STARTS_GOROUTINE := ^[[:space:]]*go [[:alnum:]_.]+\(|\.Go\(
CONCURRENT = $(patsubst %,./%/...,$(wildcard cmd slots)) \
	$(sort $(dir $(shell grep -rlE --include='*.go' '$(STARTS_GOROUTINE)' ./internal)))

.PHONY: build demo test lint lint-web browser race crash flink flux kernel qos conformance promises bench golden clean

build:
	$(GO) build -o bin/ ./cmd/...

demo: build
	echo 'match allocate data/jobs/or_slot.yaml' | bin/resource-query

test: build
	$(GO) test ./...
	GO='$(GO)' sh t/run.sh

lint:
	@files=$$("$$($(GO) env GOROOT)/bin/gofmt" -l .) && [ -z "$$files" ] || { echo "gofmt would change:" $$files >&2; exit 1; }
	$(GO) vet ./...
	$(GO) run $(STATICCHECK) ./...

# Needs Node.js. The page itself does not.
lint-web:
	cd internal/httpapi/web && npm ci --ignore-scripts --no-audit --no-fund && npm run --silent lint

# Needs chromium on PATH. The linters are run again, as `make lint` does not see files with this tag.
browser:
	$(GO) vet -tags browser ./internal/httpapi/web
	$(GO) run $(STATICCHECK) -tags browser ./internal/httpapi/web
	$(GO) test -tags browser -count=1 ./internal/httpapi/web

# Needs flux-core 0.88 on PATH, and Fluxion for the test that takes over from it.
flux: build
	$(GO) vet -tags flux ./t/flux
	$(GO) run $(STATICCHECK) -tags flux ./t/flux
	$(GO) test -tags flux -count=1 -v ./t/flux
	$(if $(wildcard $(SHARED)/flux/check),$(SHARED)/flux/check bin/slotwise)

race:
	$(GO) test -race $(CONCURRENT)

# Kills a service under load, again and again.
ROUNDS ?= 200
crash:
	$(GO) test -count=1 -timeout=1h -v -run='^TestKillUnderLoad$$' ./t/durability -rounds=$(ROUNDS)

# Tests the cgroup actuator and the systemd units in a virtual machine. t/kernel/run.sh says what it needs.
kernel:
	$(GO) vet -tags kernel ./t/kernel
	GO='$(GO)' sh t/kernel/run.sh

# The QoS experiment on real processes. It takes 10 minutes, on two cores that nothing else should use.
qos: build
	$(GO) build -o bin/qos-experiment ./t/qos
	bin/qos-experiment $(QOS_FLAGS)

# Needs a JDK on PATH, and in FLINK_LIB the folder of Flink 2.2's jars. RECORD=true saves its answers for `make test`.
FLINK_LIB ?= $(if $(FLINK_HOME),$(FLINK_HOME)/lib)
RECORD ?= false
flink:
	@[ -n "$(wildcard $(FLINK_LIB)/flink-dist*.jar)" ] || { echo "Set FLINK_LIB to the folder of Flink's jars; see t/README.md." >&2; exit 1; }
	$(GO) test -count=1 -timeout=20m -v -run='^TestRealFlink$$' ./t/flink -flink='$(abspath $(FLINK_LIB))' -record=$(RECORD)

conformance: build
ifeq ($(wildcard $(SHARED)/conformance/run),)
	@echo "Skipping the conformance suites: $(SHARED) is absent."
else
	$(SHARED)/conformance/run bin/resource-query $(addprefix --except ,$(EXCEPTIONS))
	$(SHARED)/cases/run bin/resource-query
	$(SHARED)/cases/run bin/resource-query $(SHARED)/scenarios/cases/*
	$(SHARED)/scenarios/run bin/slotwise queueing formats workers sharing
endif

# Holds the checkout to its releases: their API, flags, stores and clients. It needs the git history.
promises: build
ifeq ($(wildcard $(SHARED)/released/check),)
	@echo "Skipping the check against the release: $(SHARED) is absent."
else
	$(SHARED)/released/check
endif

bench: build
	GO='$(GO)' SHARED='$(SHARED)' PEER='$(PEER)' sh t/bench.sh

golden: build
	GO='$(GO)' UPDATE_GOLDEN=1 sh t/run.sh
	UPDATE_GOLDEN=1 $(GO) test -count=1 -run=ManualListsEvery ./internal/daemon/config ./internal/repl
	@echo "Read the changes before you commit them: git diff t/golden docs"

clean:
	rm -rf bin t/trash
