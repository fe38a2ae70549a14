# Given Go, Python and Node, each target installs whatever else it needs.

.PHONY: build dist test test-race test-deploy test-vm test-layers test-interpreter test-suites test-firefox soak fuzz bench tools lint lint-go lint-python lint-js format pins clean bin/devtool

# As it is released. Only the race detector needs C.
export CGO_ENABLED = 0

build: ## the binary, as bin/glovebox
	go build -o bin/glovebox ./cmd/glovebox

dist: ## static binaries, .deb packages and the Python and TypeScript clients, in dist/
	deploy/dist.sh

# Under cgroup v2, the tests of limits need a cgroup each of their own.
SCOPE = systemd-run --user --scope --quiet -p Delegate=yes
IN_SCOPE = $(shell test -e /sys/fs/cgroup/cgroup.controllers && $(SCOPE) true 2>/dev/null && echo "-exec '$(SCOPE)'")

# The linter runs vet.
TEST = go test -vet=off $(IN_SCOPE)
# The race detector is too slow for every test, so it gets the packages that share the most between goroutines.
CONCURRENT = ^glovebox/internal/(budget|egress|engine|jail|store)(/|$$)

test: tools ## every test, in real jails
	$(TEST) -timeout 18m $$(go list ./... | grep -Ev '$(CONCURRENT)')
	CGO_ENABLED=1 $(TEST) -race $$(go list ./... | grep -E '$(CONCURRENT)')
	$(TEST) -tags memory -run TestServerMemory ./test/trust

test-race: tools ## every test with the race detector (long)
	CGO_ENABLED=1 $(TEST) -race -timeout 60m ./...

test-deploy: ## the release, the image under runc, systemd and Docker in qemu, and the chart on an API server (long; takes root)
	go test -tags deploy -count 1 -timeout 60m -v ./deploy

test-vm: ## the limits under cgroup v2, in qemu (long; takes Debian)
	test/trust/vm/boot

test-layers: ## takes out each layer of isolation in turn, and expects its test to fail (long; takes cgroups)
	go test -tags layers -count 1 -timeout 60m -v -run TestEachLayerHasATest ./test/trust

test-interpreter: ## charts, films and documents by the larger packages on demand, as root and as a user (downloads them)
	go test -tags interpreter -count 1 -timeout 30m -run TestInterpreterAcceptance ./cmd/glovebox

test-suites: ## CPython's, NumPy's and pandas' own tests, inside a sandbox and outside (long)
	go test -tags suites -count 1 -timeout 120m -v -run TestLibrarySuites ./test/trust

test-firefox: ## the example reports, in Firefox (long)
	go test -tags firefox -count 1 -timeout 30m -v -run TestExamplesInFirefox ./internal/report

soak: ## 200,000 mixed runs from 32 clients (long)
	go test -tags soak -count 1 -timeout 120m -v -run TestSoak ./test/trust

FUZZTIME = 1m

fuzz: ## each fuzz target for FUZZTIME
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x "./$$(dirname $$file)" || exit; done

bench: ## Glovebox against its baselines, in one run; ONLY=latency picks sections
	go run ./tools/bench -only '$(ONLY)'

# Tests would install all this themselves, but on their own clock. The downloads overlap the compiling.
tools: bin/devtool
	bin/devtool install chromium pdftotext postgres mariadbd nginx weed python tsc & \
	go run ./cmd/glovebox setup && wait $$!

lint: lint-go lint-python lint-js ## linters, formatters and type checkers

lint-go lint-python lint-js:
	.ci/lint $(@:lint-%=%)

format: ## applies the linters' own fixes
	for language in go python js; do .ci/lint --fix $$language; done

LOCK = uv pip compile --quiet --universal --python-version 3.11 --only-binary :all: \
	--generate-hashes --no-annotate --custom-compile-command 'make pins'

pins: ## brings the lock files in step with their inputs (needs uv; UPGRADE=1 takes new versions)
	cd internal/toolchain/pins && for name in python fonts scripts; do \
		$(LOCK) $(if $(UPGRADE),--upgrade) $$name.in -o $$name.lock || exit; done
	cd internal/testkit/devtool/pins && \
		$(LOCK) $(if $(UPGRADE),--upgrade) -c ../../../toolchain/pins/python.lock python.in -o python.lock
	cd tools/bench/baselines/pins && \
		$(LOCK) $(if $(UPGRADE),--upgrade) -c ../../../../internal/toolchain/pins/python.lock python.in -o python.lock
	cd internal/testkit/pandastest && $(LOCK) $(if $(UPGRADE),--upgrade) pandas2.in -o pandas2.lock
	cd cmd/glovebox/testdata/mcp && $(LOCK) $(if $(UPGRADE),--upgrade) python.in -o python.lock
	cd internal/front/e2b/testdata && \
		$(LOCK) $(if $(UPGRADE),--upgrade) -c ../../../toolchain/pins/python.lock python.in -o python.lock
	for lock in $$(git ls-files '*package-lock.json'); do \
		npm $(if $(UPGRADE),update,install) --prefix $$(dirname $$lock) --package-lock-only --ignore-scripts \
			--omit-lockfile-registry-resolved || exit; done

clean:
	rm -rf bin dist

bin/devtool:
	go build -o $@ ./tools/devtool
