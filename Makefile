# `make build`, `install`, `demo` and `test` need only Go. The other targets install their
# pinned tools into .tools/; docs/development.md lists what those need.

export CGO_ENABLED := 0
TOOLS := $(CURDIR)/.tools
FUNCTIONS := $(notdir $(wildcard functions/*))
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
STAMP := -X sinter/infra/sinter/cli.version=$(VERSION)
# gRPC, which Arrow brings along, has a tracing page. Its template keeps the linker from dropping any unused method.
FUNCTION_TAGS := lambda.norpc,grpcnotrace
PREFIX ?= $(HOME)/.local
HELM ?= $(TOOLS)/conda/bin/helm
export SAM_CLI_TELEMETRY := 0

# Nothing that these targets start may reach a real account.
test demo sam invoke browser integration bench-alone: export AWS_EC2_METADATA_DISABLED := true
test demo sam invoke browser integration bench-alone: export AWS_ACCESS_KEY_ID := dummyaccess
test demo sam invoke browser integration bench-alone: export AWS_SECRET_ACCESS_KEY := dummysecret
test demo sam invoke browser integration bench-alone: export AWS_REGION := us-east-1
unexport AWS_PROFILE AWS_SESSION_TOKEN

.PHONY: build install functions demo test promises record-promises lint sam invoke browser integration differential trino hive3 bench bench-peers bench-alone bench-week bench-catalog bench-spark bench-stats clean

build:
	go build -ldflags '$(STAMP)' -o bin/sinter ./infra/sinter

install: build
	install -d '$(PREFIX)/bin'
	install bin/sinter '$(PREFIX)/bin/sinter'

# For this machine, to run under the Lambda emulator. `sam build` makes the arm64 ones.
functions:
	for f in $(FUNCTIONS); do go build -tags $(FUNCTION_TAGS) -ldflags=-s -o bin/functions/$$f/bootstrap ./functions/$$f || exit; done

demo:
	go run ./infra/demo

test:
	go test ./...

# The parts of `make test` that compare this tree with the last release, and check the import rule.
promises:
	go test ./integration/promises/... ./integration/layers

# At a release, RELEASE=v1.2.0 makes that commit the one that `make promises` compares with.
record-promises:
	@test -n '$(RELEASE)' || { echo "name the release, as in: make record-promises RELEASE=v1.2.0"; exit 1; }
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && \
	git archive --output "$$source/release.tar" '$(RELEASE)' && tar -xf "$$source/release.tar" -C "$$source" && \
	go test -count=1 ./integration/promises/... -record "$$source"
	git rev-parse '$(RELEASE)^{commit}' >integration/promises/release.txt

# The linter's cache records absolute paths, so two checkouts cannot share one.
lint: export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache
lint: $(TOOLS)/lint/installed $(TOOLS)/conda/installed
	@unformatted=$$(gofmt -l functions shared infra integration); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet -tags integration ./...
	$(TOOLS)/conda/bin/golangci-lint run
	$(TOOLS)/lint/bin/cfn-lint template.yaml
	$(TOOLS)/conda/bin/actionlint .github/workflows/*.yml
	$(HELM) lint --strict --quiet infra/helm/sinter
	$(HELM) template sinter infra/helm/sinter >/dev/null
	$(HELM) template sinter infra/helm/sinter --set state.type=postgresql,replicaCount=2 >/dev/null
	$(TOOLS)/lint/bin/ruff check integration
	$(TOOLS)/lint/bin/ruff format --check integration

sam: $(TOOLS)/sam/installed
	$(TOOLS)/sam/bin/sam validate --lint
	GOFLAGS='-tags=$(FUNCTION_TAGS) -ldflags=-s' $(TOOLS)/sam/bin/sam build

# F=evaluate picks one function's samples.
invoke: functions $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/sam/installed $(TOOLS)/bin/aws-lambda-rie
	$(TOOLS)/python/bin/python integration/invoke.py $(F)

# SCREENSHOTS=folder saves a picture of each page.
browser:
	go test -count=1 -tags integration ./integration/browser

# PYTEST='-k merge -x' picks tests.
integration: build functions $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/postgresql/installed $(TOOLS)/nginx/installed $(TOOLS)/jars/installed $(TOOLS)/hive/4.1.0/installed $(TOOLS)/bin/aws-lambda-rie
	$(TOOLS)/python/bin/pytest integration $(PYTEST)

# The Hive tests of `make integration`, on the older metastore.
hive3: build $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/jars/installed $(TOOLS)/hive/3.1.3/installed
	HIVE_VERSION=3.1.3 $(TOOLS)/python/bin/pytest integration/test_hive.py $(PYTEST)

# SEED=17 replays one seed, and SEED=2001 SEEDS=500 runs 500 from there.
# SEED has a default for `make soak`, so only its origin tells whether it was given.
SEEDS ?= $(if $(filter file,$(origin SEED)),2000,1)
differential: build $(TOOLS)/python/installed $(TOOLS)/jars/installed
	integration/differential/run $(SEED) $(SEEDS)

trino: build $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/jars/installed $(TOOLS)/trino/installed
	$(TOOLS)/python/bin/pytest integration/with_trino.py $(PYTEST)

bench-spark: build $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/jars/installed
	$(TOOLS)/python/bin/pytest --quiet --capture=no integration/bench_daily_merge.py

# ROWS=200000 makes it small.
bench-stats: build $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/jars/installed
	$(TOOLS)/python/bin/pytest --quiet --capture=no integration/bench_statistics.py

bench: bench-peers bench-alone bench-week bench-catalog

# CATALOG='-suite idle' picks a part.
bench-catalog: build
	go run ./integration/bench/catalog $(CATALOG)

# WEEK='-days 1 -workload Upserts -rule sinter' picks a part.
bench-week:
	go run ./integration/bench/week $(WEEK)

bin/bench: build
	go build -o $@ ./integration/bench

# PEERS='--scale 1 --workload tiny' picks a part.
bench-peers: bin/bench $(TOOLS)/python/installed $(TOOLS)/jars/installed $(TOOLS)/flights/installed
	cd integration && $(TOOLS)/python/bin/python -m peers $(PEERS)

# BENCH='-suite orphans -small' picks a part.
bench-alone: bin/bench functions
	bin/bench $(BENCH)

clean:
	rm -rf bin dist .aws-sam

include infra/local/tools.mk infra/dist.mk integration/checks.mk integration/simulation/targets.mk
