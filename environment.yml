# The real servers behind `npm run test:e2e` and `npm run bench`. See docs/development.md.
name: rbac-ledger
channels:
  - conda-forge
  - nodefaults
dependencies:
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd=3.4.16
  - minio-server
  - mailpit
  - moto=5.1
  - flask
  - flask-cors
  # These two are for moto's Step Functions interpreter.
  - antlr4-python3-runtime=4.13.2
  - jsonpath-ng
  - nodejs=24
