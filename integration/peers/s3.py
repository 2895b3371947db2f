"""The same tables on an S3 server in memory, which counts requests and delays each."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field

import boto3
from pyiceberg.table import StaticTable

from peers.programs import BENCH
from peers.table import T, Table
from servers import REGION

BUCKET, LATENCY = "lake", "30ms"


class Server:
    """It ends when this process does."""

    def __init__(self) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([BENCH, "serve-s3", BUCKET], text=True, **pipes)
        self.endpoint = self.process.stdout.readline().strip()
        self.bucket = boto3.resource("s3", endpoint_url=self.endpoint).Bucket(BUCKET)

    def delay(self, latency: str) -> int:
        """Returns the number of requests so far."""
        print(latency, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def keep_only(self, keys: set[str]) -> None:
        for stored in self.bucket.objects.all():
            if stored.key not in keys:
                stored.delete()


@dataclass
class S3Table(Table):
    server: Server
    saved: set[str] = field(default_factory=set)

    @property
    def warehouse(self) -> str:
        return f"s3://{BUCKET}"

    def save(self) -> None:
        super().save()
        self.saved = {stored.key for stored in self.server.bucket.objects.all()}

    def restore(self) -> None:
        super().restore()
        self.server.keep_only(self.saved)

    def stored(self) -> set[str]:
        return {stored.key for stored in self.server.bucket.objects.all()}

    def load(self) -> StaticTable:
        # Without a region, PyIceberg would ask AWS for the bucket's.
        return StaticTable.from_metadata(self.pointer(), {"s3.endpoint": self.server.endpoint, "s3.region": REGION})

    def on_disk(self, location: str) -> str:
        key = location.removeprefix(f"{self.warehouse}/")
        copy = self.folder / key.replace("/", "-")
        copy.write_bytes(self.server.bucket.Object(key).get()["Body"].read())
        return str(copy)

    def measure(self, run: Callable[[], T]) -> tuple[T, int]:
        before = self.server.delay(LATENCY)
        try:
            cost = run()
        finally:
            requests = self.server.delay("0s") - before
        return cost, requests
