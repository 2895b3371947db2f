# Checks that take longer than `make test`, and need only Go (and, for `race`, a C compiler).

.PHONY: fuzz race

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
