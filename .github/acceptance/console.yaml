# Values for the console's chart in the acceptance workflow, which reaches it by port-forward.
image: fission-console:acceptance
imagePullPolicy: Never
host: localhost
ingress: false
billingDsn: postgres://postgres:acceptance@postgres.default.svc/postgres
resources:
  requests: { cpu: 50m, memory: 384Mi }
  limits: { memory: 1536Mi }
settings:
  CONSOLE_URL: http://localhost:8090
  # Anybody can sign in as anybody. That suits only a cluster that is thrown away.
  FISSION_TEST_MODE: true
  # For Fission 1.22.
  ALLOW_INSECURE_FISSION: true
  TENANT_READY_TIMEOUT: 5m
