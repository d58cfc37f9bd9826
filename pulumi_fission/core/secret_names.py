"""The names that Fission's chart gives its Secrets by default. `Installation` finds those that are in use."""

# After Fission 1.27, the Helm values `internalAuth.existingSecret` and `authentication.existingSecret` change these.
MASTER_SECRET = "fission-internal-auth"
LOGIN_SECRET = "router"
# Fixed in Fission's code, whatever the master's name is.
TENANT_KEYS_SECRET = "fission-internal-auth-keys"
