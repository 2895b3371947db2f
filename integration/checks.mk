# Checks that take longer than `make test`, and need only Go (and a C compiler for `race`, and QEMU for `neon`).

.PHONY: fuzz race neon

fuzz race: export AWS_EC2_METADATA_DISABLED := true
fuzz race: export AWS_ACCESS_KEY_ID := dummyaccess
fuzz race: export AWS_SECRET_ACCESS_KEY := dummysecret
fuzz race: export AWS_REGION := us-east-1

# Runs every fuzz test under FUZZ for FUZZTIME each. Go keeps an input that fails
# in the package's testdata/fuzz/, where `make test` runs it from then on.
FUZZ ?= shared
FUZZTIME ?= 30s
FUZZFLAGS ?=
fuzz:
	@grep -rEo --include='*_test.go' '^func Fuzz\w+' $(FUZZ) | sort | sed 's|/[^/]*:func | |' | { failed=; \
	while read -r package name; do \
		echo "$$package $$name"; \
		go test ./$$package -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(FUZZFLAGS) </dev/null || failed="$$failed $$package/$$name"; \
	done; test -z "$$failed" || { echo "failed:$$failed"; exit 1; }; }

# The detector slows SQLite and Arrow about tenfold, so of the engine, the handlers
# and the command line it gets a few tests that start goroutines.
race: export CGO_ENABLED := 1
race:
	go test -race -run '^Test' ./shared/prefetch ./shared/flow/alerting ./shared/queue/... ./shared/state/... ./shared/objects/... \
		./infra/sinter/host ./infra/sinter/console ./infra/demo
	go test -race -run 'DamagedInputs|CancelledMerge|StorageFault|ComeOutEven|KeepTheirLineage|SortingKeeps|FetchedOnceMore' ./shared/merge
	go test -race -run 'MayArriveTwice|HitsItsDeadline|DeleteDuringARound|ExpiryDeletesWhatOnly|OnlyOldUnreachable' ./shared/handlers
	go test -race -run 'Scripts/^(serve|cleanup)$$' ./infra/sinter/cli

# The functions run on arm64, and its assembly is otherwise neither checked nor run on amd64.
QEMU ?= qemu-aarch64
neon:
	GOOS=linux GOARCH=arm64 go vet ./shared/merge/internal/kernel
	GOOS=linux GOARCH=arm64 go test -exec $(QEMU) ./shared/merge/internal/kernel
