"""Settings of triggers, and of the queue consumer's own process."""

from pathlib import Path

from pydantic import Field, SecretStr

from console_api.shared.settings import CommonSettings, Duration, EnvSettings, HttpUrl, Quantity, text_default

# The field of a consumer's log line that says why it is failing. The console reads it from the pod's log.
FAILING_FIELD = "failing"


class TriggerSettings(CommonSettings):
    """The quota of triggers, and how queue consumers are deployed."""

    tenant_max_triggers: int = Field(
        default=20, ge=0, description="A tenant's quota of time triggers, and as many watch and queue triggers."
    )
    console_image: str | None = Field(
        default=None, description="The console's own image, which queue consumers run. Unset, queue triggers are off."
    )
    console_internal_url: HttpUrl | None = Field(
        default=None, description="Where pods in tenants' namespaces reach the console. Unset, `CONSOLE_URL`."
    )
    consumer_cpu_request: Quantity = Field(default="10m", description="The CPU that a queue consumer requests.")
    consumer_cpu_limit: Quantity = Field(default="250m", description="A queue consumer's CPU limit.")
    consumer_memory_request: Quantity = Field(default="96Mi", description="The memory that a queue consumer requests.")
    consumer_memory_limit: Quantity = Field(default="192Mi", description="A queue consumer's memory limit.")


class ConsumerSettings(EnvSettings):
    """What `fission-console sqs-consumer` reads. The console sets these on the Deployments that it makes."""

    sqs_queue: str = Field(description="The queue's name or URL.")
    sqs_endpoint: HttpUrl | None = Field(default=None, description="The SQS API's address. Unset, Amazon's.")
    sqs_region: str | None = Field(
        default=None, description="Unset, the one in an Amazon address of the queue or endpoint, or else `us-east-1`."
    )
    sqs_access_key: SecretStr = Field(description="The access key's ID.")
    sqs_secret_key: SecretStr = Field(description="The secret access key.")
    sqs_concurrency: int = Field(default=1, ge=1, le=10, description="Messages handled at once.")
    sqs_wait: Duration = text_default("10s", description="How long one poll waits for a message; 1s to 20s.")
    sqs_visibility: Duration = text_default(
        "30s", description="How long a message stays hidden. It is renewed while the function runs."
    )
    function_url: HttpUrl = Field(description="The function's address on the console's `/fission-function/`.")
    gateway_token_file: Path = Field(description="A file with the tenant's gateway token, read for each message.")
    ready_file: Path | None = Field(default=None, description="A file that exists while the consumer is not failing.")
