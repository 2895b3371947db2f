version: "2"
run:
  build-tags: [integration]
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, errorlint, forbidigo, rowserrcheck, sqlclosecheck, unconvert, usestdlibvars]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^table\.Metadata\.Snapshots$
          msg: it copies the whole history; use borrow.Snapshots
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: _test\.go$|^integration/|^infra/demo/|^shared/borrow/
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
