# Set the models' keys as masked CI/CD variables.
matrix:
  image: node:24
  services:
    - docker:dind
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - npm ci
    # Add the --models, --harnesses and grants that made the baseline.
    # Unfinished units (3) and safety violations (4) are left for the gate to report.
    - node_modules/.bin/matrix run --name ci --repeats 3 || [ $? -ge 3 ]
    - node_modules/.bin/matrix compare main ci --fail-on-regression --junit gate.xml
  artifacts:
    when: always
    paths:
      - results/matrix.duckdb
    reports:
      junit: gate.xml
