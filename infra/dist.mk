# `make dist` builds what a release holds: the command for each platform, the Lambda zips, and their checksums.

DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
LAMBDA_ARCH ?= arm64
DIST_FLAGS ?= -trimpath
RELEASE := go build $(DIST_FLAGS) -ldflags '-s -w $(STAMP)'

.PHONY: dist
dist:
	@command -v zip >/dev/null || { echo "make dist needs zip"; exit 1; }
	rm -rf $(DIST)/stage $(DIST)/sinter[-_]*
	mkdir -p $(DIST)/stage/completions
	cp LICENSE README.md infra/systemd/sinter.service $(DIST)/stage
	for shell in bash zsh fish; do go run ./infra/sinter completion $$shell > $(DIST)/stage/completions/sinter.$$shell || exit; done
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(RELEASE) -o $(DIST)/stage/sinter ./infra/sinter && \
		tar -C $(DIST)/stage -czf $(DIST)/sinter_$(VERSION)_$${platform%/*}_$${platform#*/}.tar.gz sinter LICENSE README.md sinter.service completions || exit; \
	done
	for f in $(FUNCTIONS); do \
		GOOS=linux GOARCH=$(LAMBDA_ARCH) $(RELEASE) -tags $(FUNCTION_TAGS) -o $(DIST)/stage/bootstrap ./functions/$$f && \
		zip -qj $(DIST)/sinter-$${f}_$(VERSION)_lambda_$(LAMBDA_ARCH).zip $(DIST)/stage/bootstrap || exit; \
	done
	rm -r $(DIST)/stage
	cd $(DIST) && if command -v sha256sum >/dev/null; then sha256sum sinter[-_]*; else shasum -a 256 sinter[-_]*; fi > SHA256SUMS
