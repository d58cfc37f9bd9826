"""moto's SQS server, on loopback."""

import uuid

import boto3
from moto.server import ThreadedMotoServer

ACCESS_KEY, SECRET_KEY = "AKIATESTACCESSKEY", "sqs-s3cret/$(HOME)"


class SqsServer:
    """An SQS server that makes queues."""

    def __init__(self):
        self._server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        self._server.start()
        self.url = f"http://127.0.0.1:{self._server.get_host_and_port()[1]}"
        keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY}
        self._client = boto3.client("sqs", endpoint_url=self.url, region_name="us-east-1", **keys)

    def stop(self):
        self._server.stop()

    def new_queue(self, name=None):
        return Queue(self._client, name or f"queue-{uuid.uuid4().hex[:8]}")


class Queue:
    """One queue, to which a test sends messages."""

    def __init__(self, client, name):
        self._client = client
        self.name = name
        self.url = client.create_queue(QueueName=name)["QueueUrl"]

    def send(self, body):
        return self._client.send_message(QueueUrl=self.url, MessageBody=body)["MessageId"]

    def size(self):
        """Messages that have not been deleted, hidden or not."""
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        counts = self._client.get_queue_attributes(QueueUrl=self.url, AttributeNames=names)["Attributes"]
        return sum(map(int, counts.values()))
