"""The `fission-console sqs-consumer` command."""

import signal
import threading

import click


@click.command("sqs-consumer")
def sqs_consumer() -> None:
    """Pass an SQS queue's messages to a function. The console runs one for each queue trigger."""
    stopping = threading.Event()
    # First of all: as a container's first process, it would ignore a signal that has no handler.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: stopping.set())

    from pydantic import ValidationError

    from console_api.observability.logs import configure_logging
    from console_api.triggers.consumer import Consumer
    from console_api.triggers.settings import ConsumerSettings

    configure_logging()
    try:
        consumer = Consumer(ConsumerSettings(), stopping)  # type: ignore[call-arg]  # read from the environment
    except ValidationError as error:
        raise click.ClickException(
            " ".join(f"{str(p['loc'][0]).upper()}: {p['msg']}." for p in error.errors())
        ) from None
    except ValueError as error:
        raise click.ClickException(f"{error}. Check the queue trigger's endpoint and region.") from None
    consumer.run()
