"""Runs the built functions under AWS's runtime interface emulator, and stands in for their triggers."""

import json
import threading
import urllib.request
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import boto3

import servers

QUEUES = ["sweep", "evaluate", "compact", "compact-large", "commit", "expire", "orphans", "purge"]


class Stack:
    """The DynamoDB table, the queues and one emulator for each function."""

    def __init__(self, moto: str, name: str) -> None:
        self.sqs = boto3.client("sqs", endpoint_url=moto)
        self.queues = {queue: self.sqs.create_queue(QueueName=f"{name}-{queue}")["QueueUrl"] for queue in QUEUES}
        self.state = f"dynamodb://{name}"
        boto3.client("dynamodb", endpoint_url=moto).create_table(
            TableName=name,
            BillingMode="PAY_PER_REQUEST",
            AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in ("pk", "sk")],
            KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
        )
        self.emulators: dict[str, str] = {}
        # An emulator takes one invocation at a time.
        self.locks = {function: threading.Lock() for function in ["oncommit", *QUEUES]}
        self.invocations: Counter[str] = Counter()
        self.failures: list[Any] = []

    def invoke(self, function: str, event: bytes) -> dict[str, Any]:
        """Returns the function's answer, which has errorMessage if it failed."""
        address = self.emulators[function] + "/2015-03-31/functions/function/invocations"
        with self.locks[function], urllib.request.urlopen(address, event, timeout=300) as response:
            self.invocations[function] += 1
            return json.load(response) or {}

    def trigger(self, function: str, event: bytes) -> bool:
        answer = self.invoke(function, event)
        failed = bool(answer.get("errorMessage") or answer.get("batchItemFailures"))
        if failed:
            self.failures.append((function, answer))
        return not failed

    def poll(self, queue: str, stop: threading.Event) -> None:
        url = self.queues[queue]
        while not stop.wait(0.3):
            received = self.sqs.receive_message(QueueUrl=url, VisibilityTimeout=300, AttributeNames=["All"])
            for m in received.get("Messages", []):
                record = {key[0].lower() + key[1:]: value for key, value in m.items()}
                if self.trigger(queue, json.dumps({"Records": [record]}).encode()):
                    self.sqs.delete_message(QueueUrl=url, ReceiptHandle=m["ReceiptHandle"])


@contextmanager
def deployed(moto: str, minio: str, catalog: str, webhook_port: int, folder: Path) -> Iterator[Stack]:
    stack = Stack(moto, folder.name)
    work = f"work-{uuid.uuid4()}"
    boto3.client("s3", endpoint_url=minio).create_bucket(Bucket=work)
    variables = {
        "AWS_ENDPOINT_URL": moto,
        "AWS_ENDPOINT_URL_S3": minio,
        "SINTER_CATALOG": catalog,
        "SINTER_STATE": stack.state,
        "SINTER_WORK": f"s3://{work}/work",
        "SINTER_DEBOUNCE_SECONDS": "1",
        **{"SINTER_QUEUE_" + queue.upper().replace("-", "_"): url for queue, url in stack.queues.items()},
    }

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            stack.trigger("oncommit", self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with ExitStack() as cleanup:
        for function in stack.locks:
            binary, _, size = function.partition("-")
            port = servers.free_port()
            command = [
                servers.TOOLS / "bin/aws-lambda-rie",
                f"--runtime-interface-emulator-address=127.0.0.1:{port}",
                f"--runtime-api-address=127.0.0.1:{servers.free_port()}",
                servers.ROOT / f"bin/functions/{binary}/bootstrap",
            ]
            emulator = servers.running(
                command, port, folder / f"{function}.log", variables | {"SINTER_WORKER_SIZE": size}
            )
            stack.emulators[function] = cleanup.enter_context(emulator)

        stop = threading.Event()
        webhook = cleanup.enter_context(HTTPServer(("127.0.0.1", webhook_port), Webhook))
        threads = [threading.Thread(target=stack.poll, args=(queue, stop)) for queue in QUEUES]
        for thread in [*threads, threading.Thread(target=webhook.serve_forever)]:
            thread.start()
            cleanup.callback(thread.join)
        cleanup.callback(stop.set)
        cleanup.callback(webhook.shutdown)
        yield stack
