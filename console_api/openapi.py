"""`python -m console_api.openapi` prints the API's OpenAPI document. It needs no cluster."""

import json

from console_api.app import create_api
from console_api.settings import ConsoleSettings

if __name__ == "__main__":
    print(json.dumps(create_api(ConsoleSettings()).openapi(), indent=2))
