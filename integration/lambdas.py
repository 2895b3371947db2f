"""Deploys template.yaml locally: its functions under AWS's runtime interface emulator, with stand-ins for triggers."""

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
from urllib.parse import unquote_plus

import boto3

import awscalls
import servers
from template import Template, allows, matches


def binary_of(function: dict[str, Any]) -> str:
    return Path(function["CodeUri"]).name


class Stack:
    """The table, queues and bucket that the template declares."""

    def __init__(self, moto: str, minio: str, **parameters: str) -> None:
        self.moto, self.minio, self.catalog = moto, minio, parameters.get("Catalog", "glue")
        self.template = Template(f"s{uuid.uuid4().hex[:8]}", moto, {"WarehouseBuckets": servers.BUCKET, **parameters})
        self.functions, names = self.template.functions(), self.template.names
        self.state = self.template.resolve(self.template.source["Outputs"]["State"]["Value"])
        self.sqs, self.queue_urls = boto3.client("sqs", endpoint_url=moto), {}
        queues = self.template.resources("AWS::SQS::Queue")
        for name in sorted(queues, key=lambda name: "RedrivePolicy" in queues[name]):
            attributes = {key: json.dumps(value) for key, value in queues[name].items()}
            self.sqs.create_queue(QueueName=names[f"{name}.QueueName"], Attributes=attributes)
            self.queue_urls[names[f"{name}.Arn"]] = names[name]
        for name, table in self.template.resources("AWS::DynamoDB::Table").items():
            shape = {key: table[key] for key in ("BillingMode", "AttributeDefinitions", "KeySchema")}
            boto3.client("dynamodb", endpoint_url=moto).create_table(TableName=names[name], **shape)
        for name in self.template.resources("AWS::S3::Bucket"):
            boto3.client("s3", endpoint_url=minio).create_bucket(Bucket=names[name])

        self.emulators: dict[str, str] = {}
        self.calls: dict[str, set[awscalls.Call]] = {name: set() for name in self.functions}
        # An emulator takes one invocation at a time.
        self.locks = {name: threading.Lock() for name in self.functions}
        self.invocations: Counter[str] = Counter()
        self.failures: list[Any] = []

    def function_for(self, sample: Path) -> str:
        return next(name for name, f in self.functions.items() if binary_of(f) == sample.stem.split("-")[0])

    def events(self, kind: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, function in self.functions.items():
            yield from ((name, event["Properties"]) for event in function["Events"].values() if event["Type"] == kind)

    @contextmanager
    def emulated(self, name: str, folder: Path, overrides: dict[str, str]) -> Iterator[None]:
        function, port = self.functions[name], servers.free_port()
        command = [
            servers.TOOLS / "bin/aws-lambda-rie",
            f"--runtime-interface-emulator-address=127.0.0.1:{port}",
            f"--runtime-api-address=127.0.0.1:{servers.free_port()}",
            servers.ROOT / f"bin/functions/{binary_of(function)}/bootstrap",
        ]
        with awscalls.recorded(self.minio, self.moto, self.catalog, self.calls[name]) as aws:
            variables = function["Variables"] | overrides
            variables |= {
                "SINTER_CATALOG": aws if self.catalog.startswith("http") else variables["SINTER_CATALOG"],
                "AWS_ENDPOINT_URL": aws,
                "AWS_ENDPOINT_URL_S3": aws,
                "AWS_LAMBDA_FUNCTION_TIMEOUT": str(function["Timeout"]),
                "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(function["MemorySize"]),
            }
            with servers.running(command, port, folder / f"{name}.log", variables) as self.emulators[name]:
                yield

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

    def tick(self) -> None:
        for function, _ in self.events("Schedule"):
            self.trigger(function, (servers.ROOT / "events/sweep-schedule.json").read_bytes())

    def announce(self, record: dict[str, Any]) -> None:
        """Passes one of MinIO's records through the template's rules, in EventBridge's shape."""
        event = json.loads((servers.ROOT / "events/oncommit-eventbridge-s3.json").read_text())
        event["detail"]["bucket"]["name"] = record["s3"]["bucket"]["name"]
        event["detail"]["object"]["key"] = unquote_plus(record["s3"]["object"]["key"])
        for function, rule in self.events("EventBridgeRule"):
            if matches(rule["Pattern"], event):
                self.trigger(function, json.dumps(event).encode())

    def poll(self, function: str, source: dict[str, Any], stop: threading.Event) -> None:
        url = self.queue_urls[source["Queue"]]
        self.calls[function] |= {
            (f"sqs:{action}", source["Queue"]) for action in ("ReceiveMessage", "DeleteMessage", "GetQueueAttributes")
        }
        while not stop.wait(0.3):
            batch = self.sqs.receive_message(
                QueueUrl=url, MaxNumberOfMessages=source["BatchSize"], AttributeNames=["All"]
            ).get("Messages", [])
            records = [{key[0].lower() + key[1:]: value for key, value in m.items()} for m in batch]
            if records and self.trigger(function, json.dumps({"Records": records}).encode()):
                for m in batch:
                    self.sqs.delete_message(QueueUrl=url, ReceiptHandle=m["ReceiptHandle"])

    def forbidden(self) -> list[tuple[str, str, str]]:
        """The calls that were made, and that the roles in the template would not allow."""
        roles = {function: self.template.statements(function) for function in self.functions}
        return [(f, *call) for f, calls in self.calls.items() for call in calls.copy() if not allows(roles[f], *call)]


@contextmanager
def deployed(stack: Stack, webhook_port: int, folder: Path) -> Iterator[Stack]:
    """Runs every function with its triggers, and fails at the end if one went beyond its role."""

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            for record in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["Records"]:
                stack.announce(record)
            self.send_response(200)
            self.end_headers()

    with ExitStack() as cleanup:
        for function in stack.functions:
            cleanup.enter_context(stack.emulated(function, folder, {"SINTER_DEBOUNCE_SECONDS": "1"}))
        stop = threading.Event()
        webhook = cleanup.enter_context(HTTPServer(("127.0.0.1", webhook_port), Webhook))
        threads = [threading.Thread(target=stack.poll, args=(*source, stop)) for source in stack.events("SQS")]
        for thread in [*threads, threading.Thread(target=webhook.serve_forever)]:
            thread.start()
            cleanup.callback(thread.join)
        cleanup.callback(stop.set)
        cleanup.callback(webhook.shutdown)
        yield stack
    assert not stack.forbidden()
