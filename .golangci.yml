version: "2"
run:
  build-tags: [integration]
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, errorlint, rowserrcheck, sqlclosecheck, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
