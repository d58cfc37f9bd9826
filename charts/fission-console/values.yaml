# The keys are those of stacks/console. docs/operating.md explains them, and docs/settings.md lists the settings.

# Required: the image that you built from the Dockerfile. Nodes must be able to pull it without a pull secret.
image: ""
# Always, IfNotPresent or Never. Empty, Kubernetes chooses.
imagePullPolicy: ""

# Required: the host name at which users reach the console.
host: ""
# Whether they reach it over HTTPS.
https: true

# Required, unless existingSecret has BILLING_DSN: PostgreSQL, such as postgres://console:PASSWORD@db.example/billing.
billingDsn: ""
# The console's settings, by name. Put text in quotes: YAML reads a bare `off` as false, and 0123 as 83.
#   OIDC_ISSUER: https://login.example
#   TENANT_MAX_FUNCTIONS: 50
settings: {}
# Settings that go in a Secret, such as OIDC_CLIENT_SECRET.
secrets: {}
# A Secret of your own in the release's namespace. Each of its keys becomes a setting.
existingSecret: ""
# Variables that are no settings of the console, such as HTTPS_PROXY, in the form of a container's `env`.
extraEnv: []

# Fission's tenancy mode: static, dynamic or cluster.
tenancy: static
# Where Fission is installed.
fissionNamespace: fission
# The names of Fission's two Secrets, which the console may read.
internalAuthSecret: fission-internal-auth
routerAuthSecret: router
# Confine the console's writes to tenants' namespaces. It needs Kubernetes 1.30.
admissionPolicy: true

# Whether to make an Ingress.
ingress: true
ingressClass: ""
ingressAnnotations: {}
# A TLS Secret in the release's namespace. Leave it out where TLS ends before the Ingress.
tlsSecret: ""

replicas: 2
# The container's resources. Empty, it requests 250m and 384Mi, and may use up to 1536Mi.
resources: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
# For files such as a private CA's certificate.
extraVolumes: []
extraVolumeMounts: []
