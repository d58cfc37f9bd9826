"""Recognises the router's answer to a call that outlived its function's timeout.

The router means to answer 504. But it takes its own deadline for an error of the function, and answers 500 as it does
for a broken connection. So only the time that has passed tells the two apart.
"""

import aiohttp

DEFAULT_SECONDS = 60
"""The timeout of a Function that has none of its own."""
_COMPONENT_HEADER = "X-Fission-Component"
_TEXT_BEFORE_1_27 = "error sending request to function"


def is_router_timeout(reply: aiohttp.ClientResponse, waited: float, function_timeout: int) -> bool:
    if reply.status != 500 or waited < function_timeout:
        return False
    return _COMPONENT_HEADER in reply.headers or reply.content_length == len(_TEXT_BEFORE_1_27)
