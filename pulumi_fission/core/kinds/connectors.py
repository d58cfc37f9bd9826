"""The `metadata` keys that a KEDA trigger needs: for its connector, which reads the queue, and for KEDA's scaler.

Fission hands `metadata` to both unchecked, so a trigger that lacks one is accepted and never delivers a message.
The lists follow fission/keda-connectors and kedacore/keda.
"""

from collections.abc import Collection

# Fission passes each key of `metadata`, and of the trigger's Secret, to the connector as an environment variable.
# `a|b` means that either key will do.
_CONNECTOR_KEYS = {
    "kafka": ("bootstrapServers|brokerList", "consumerGroup"),
    "aws-sqs-queue": ("queueURL", "awsRegion"),
    "aws-kinesis-stream": ("awsRegion",),
    "gcp-pubsub": ("subscriptionName", "credentialsFromEnv|GoogleApplicationCredentials"),
    "stan": ("natsServer", "clusterId"),
    "rabbitmq": ("host",),
    "redis": ("address",),
    "nats-jetstream": ("natsServer",),
}
# These must be in `metadata`, as they are spelled here or with `FromEnv` after them.
_SCALER_KEYS = {
    "kafka": ("bootstrapServers", "consumerGroup"),
    "aws-sqs-queue": ("queueURL",),
    "aws-kinesis-stream": ("streamName",),
    "rabbitmq": ("queueName",),
    "redis": ("listName",),
    "nats-jetstream": ("stream", "consumer"),
}


def missing_keys(queue_type: str, keys: Collection[str], has_secret: bool) -> list[str]:
    """The required keys that `keys` lacks.

    A preview cannot see a Secret's keys. So with a Secret, only the keys that it could not supply are reported.
    """
    missing = [key for key in _SCALER_KEYS.get(queue_type, ()) if key not in keys and f"{key}FromEnv" not in keys]
    variables = {_variable_key(key) for key in keys}
    for need in () if has_secret else _CONNECTOR_KEYS.get(queue_type, ()):
        choices = need.split("|")
        if variables.isdisjoint(map(_variable_key, choices)):
            missing.append(choices[0])
    return list(dict.fromkeys(missing))


def _variable_key(key: str) -> str:
    """Makes keys equal that name the same environment variable, such as `natsServer` and `NATS_SERVER`."""
    return key.replace("_", "").lower()
