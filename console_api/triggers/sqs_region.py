"""Reads the region from any of Amazon's addresses for SQS."""

import re
from functools import cache

from botocore.loaders import create_loader

_DEFAULT = "us-east-1"  # Also that of the oldest address, queue.amazonaws.com.
_HOST = re.compile(r"://([^/:?#\s]+)")
# By its form and not from a list, so that a region newer than botocore is read too.
_REGION = re.compile(r"[a-z]{2,}(?:-[a-z]+)+-[0-9]+")


def region_in(addresses: str) -> str:
    """The region of the first address that has one. Addresses are separated by spaces."""
    for host in _HOST.findall(addresses.lower()):
        regions = [label for label in host.split(".") if _REGION.fullmatch(label)]
        if regions and host.rstrip(".").endswith(_amazons_domains()):
            return str(regions[-1])  # What comes before it may be the name of a VPC endpoint.
    return _DEFAULT


@cache
def _amazons_domains() -> tuple[str, ...]:
    partitions = create_loader().load_data("partitions")["partitions"]
    return tuple(f".{each['outputs'][key]}" for each in partitions for key in ("dnsSuffix", "dualStackDnsSuffix"))
