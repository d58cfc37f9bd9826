"""HTTP calls to the servers that tests start on loopback."""

import httpx

# These servers have no TLS, and loading the machine's certificate authorities takes longer than the call.
PLAIN_HTTP = {"trust_env": False, "verify": False}


def http_get(url, timeout=120):
    return httpx.get(url, timeout=timeout, **PLAIN_HTTP)
