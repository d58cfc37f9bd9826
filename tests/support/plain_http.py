"""HTTP calls to the servers that tests start on loopback."""

import httpx

# These servers have no TLS, and loading the machine's certificate authorities takes longer than the call.
PLAIN_HTTP = {"trust_env": False, "verify": False}


def http_get(url):
    return httpx.get(url, timeout=300, **PLAIN_HTTP)
