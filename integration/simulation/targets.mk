# The simulation. docs/simulation.md says what it models.

SEED ?= 1
HISTORIES ?= 10000
# SCENE names a scene to play in place of random histories.
SIMULATE := go test -count=1 -timeout=0 -v -run='$(if $(SCENE),^TestScenes$$/$(SCENE),^TestHistories$$)' ./integration/simulation

.PHONY: soak replay mutants

soak:
	$(SIMULATE) -seed=$(SEED) -histories=$(HISTORIES) -keep-going

# Prints every step of one history.
replay:
	$(SIMULATE) -seed=$(SEED) -histories=1 -steps

# GUARD='sequence number' picks guards.
mutants:
	go run ./integration/simulation/mutants -guard="$(GUARD)"
