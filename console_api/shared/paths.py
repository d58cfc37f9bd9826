"""The URL prefixes under which the console serves its API and its two gateways."""

API_PREFIX = "/console/api"
PUBLIC_PREFIX = "/fn"
BY_NAME_PREFIX = "/fission-function"
