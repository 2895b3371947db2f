# `make build`, `demo` and `test` need only Go. The other targets install their
# pinned tools into .tools/; docs/development.md lists what those need.

export CGO_ENABLED := 0
TOOLS := $(CURDIR)/.tools
FUNCTIONS := $(notdir $(wildcard functions/*))

# Nothing that these targets start may reach a real account.
test demo integration bench: export AWS_EC2_METADATA_DISABLED := true
test demo integration bench: export AWS_ACCESS_KEY_ID := dummyaccess
test demo integration bench: export AWS_SECRET_ACCESS_KEY := dummysecret
test demo integration bench: export AWS_REGION := us-east-1
unexport AWS_PROFILE AWS_SESSION_TOKEN

.PHONY: build functions demo test lint integration trino bench bench-spark clean

build:
	go build -o bin/sinter ./infra/sinter

# For this machine, to run under the Lambda emulator. `sam build` makes the arm64 ones.
functions:
	for f in $(FUNCTIONS); do go build -tags lambda.norpc -o bin/functions/$$f/bootstrap ./functions/$$f || exit; done

demo:
	go run ./infra/demo

test:
	go test ./...

lint: $(TOOLS)/lint/installed $(TOOLS)/conda/installed
	@unformatted=$$(gofmt -l functions shared infra integration); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet -tags integration ./...
	$(TOOLS)/conda/bin/golangci-lint run
	$(TOOLS)/lint/bin/cfn-lint template.yaml
	$(TOOLS)/lint/bin/ruff check integration
	$(TOOLS)/lint/bin/ruff format --check integration

# PYTEST='-k merge -x' picks tests.
integration: build functions $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/jars/installed $(TOOLS)/bin/aws-lambda-rie
	$(TOOLS)/python/bin/pytest integration $(PYTEST)

trino: build $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/jars/installed $(TOOLS)/trino/installed
	$(TOOLS)/python/bin/pytest integration/with_trino.py $(PYTEST)

bench-spark: build $(TOOLS)/python/installed $(TOOLS)/conda/installed $(TOOLS)/jars/installed
	$(TOOLS)/python/bin/pytest --quiet --capture=no integration/bench_daily_merge.py

bench: build
	go build -o bin/bench ./integration/bench
	bin/bench $(BENCH)

clean:
	rm -rf bin .aws-sam

include infra/local/tools.mk
