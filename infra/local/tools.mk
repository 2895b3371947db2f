# The pinned tools. Each is installed again when its list changes.

RIE_VERSION := v0.0.0-20261030222936-bef5c4ba774d

$(TOOLS)/python/installed: integration/requirements.txt
$(TOOLS)/lint/installed: infra/local/requirements-lint.txt
$(TOOLS)/sam/installed: infra/local/requirements-sam.txt
$(TOOLS)/python/installed $(TOOLS)/lint/installed $(TOOLS)/sam/installed:
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(TOOLS)/flights/installed: integration/peers/requirements.txt $(TOOLS)/python/installed
	rm -rf $(@D)
	$(TOOLS)/python/bin/pip install --quiet --disable-pip-version-check --no-deps --target $(@D) --requirement $<
	touch $@

$(TOOLS)/conda/installed: infra/local/conda-packages.txt
$(TOOLS)/trino/installed: infra/local/conda-trino.txt
$(TOOLS)/postgresql/installed: infra/local/conda-postgresql.txt
$(TOOLS)/nginx/installed: infra/local/conda-nginx.txt
$(TOOLS)/conda/installed $(TOOLS)/trino/installed $(TOOLS)/postgresql/installed $(TOOLS)/nginx/installed:
	@command -v micromamba >/dev/null || { echo "MinIO, PostgreSQL, nginx, Trino, Helm and golangci-lint come from conda-forge: install micromamba first"; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge --file $<
	touch $@

$(TOOLS)/jars/installed: integration/java/pom.xml integration/java/flink.xml
	rm -rf $(@D)
	mvn --quiet --batch-mode --file $< -Djars=$(@D) process-resources
	mvn --quiet --batch-mode --file integration/java/flink.xml -DoutputDirectory=$(@D)/flink org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
	touch $@

$(TOOLS)/hive/%/installed: integration/java/hive-%.xml
	rm -rf $(@D)
	mvn --quiet --batch-mode --file $< -DoutputDirectory=$(@D) org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
	touch $@

$(TOOLS)/bin/aws-lambda-rie:
	GOBIN=$(@D) go install github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@$(RIE_VERSION)
