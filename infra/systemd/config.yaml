# /etc/sinter/config.yaml. Its keys are the flags of `sinter --help` and `sinter serve --help`.
catalog: http://localhost:8181
catalog-prop:
  s3.endpoint: http://localhost:9000
state: /var/lib/sinter/state.db
serve:
  listen: 127.0.0.1:8420
  memory: 2GB
