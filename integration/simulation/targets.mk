# The simulation. docs/simulation.md says what it models.

SEED ?= 1
HISTORIES ?= 10000
SIMULATE := go test -count=1 -timeout=0 -v -run='^TestHistories$$' ./integration/simulation

.PHONY: soak replay mutants

soak:
	$(SIMULATE) -seed=$(SEED) -histories=$(HISTORIES) -keep-going

# Prints every step of one history.
replay:
	$(SIMULATE) -seed=$(SEED) -histories=1 -steps

# GUARD='sequence number' picks guards.
mutants:
	go run ./integration/simulation/mutants -guard="$(GUARD)"
