import humanize
from flask import request


def main() -> str:
    return humanize.naturalsize(request.args.get("bytes", 3_000_000, type=int)) + "\n"
