"""Starts and stops the local servers. All of them listen on loopback only."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import environ
from pathlib import Path
from threading import Event, Thread
from typing import TypeVar

import boto3
import psycopg2
from botocore.exceptions import ClientError

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
ACCESS_KEY, SECRET_KEY, REGION = "dummyaccess", "dummysecret", "us-east-1"
BUCKET = "warehouse"

T = TypeVar("T")


def free_port() -> int:
    with socket.socket() as s:
        s.bind(("127.0.0.1", 0))
        return s.getsockname()[1]


def url(port: int) -> str:
    return f"http://127.0.0.1:{port}"


def wait_for(what: str, probe: Callable[[], T], seconds: float = 180) -> T:
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found


def isolate_environment() -> None:
    """Keeps this process and its children away from any real account."""
    for variable in [name for name in environ if name.startswith(("AWS_", "SINTER_", "PG"))]:
        del environ[variable]
    environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID=ACCESS_KEY,
        AWS_SECRET_ACCESS_KEY=SECRET_KEY,
        AWS_REGION=REGION,
        AWS_DEFAULT_REGION=REGION,
        SAM_CLI_TELEMETRY="0",
    )


# Kills the server at a URL and starts it again.
restarts: dict[str, Callable[[], None]] = {}


@contextmanager
def running(
    command: list[str | Path], port: int, log: Path, env: dict[str, str] | None = None, user: str | None = None
) -> Iterator[str]:
    """Runs a server until the block ends, and yields its URL once it accepts connections."""
    processes: list[subprocess.Popen[bytes]] = []

    def listening() -> bool:
        assert processes[-1].poll() is None, f"{command[0]} ended:\n{log.read_text()[-3000:]}"
        with socket.socket() as s:
            return s.connect_ex(("127.0.0.1", port)) == 0

    def start() -> None:
        for earlier in processes:
            earlier.kill()
            earlier.wait()
        with log.open("ab") as out:
            processes.append(subprocess.Popen(command, stdout=out, stderr=out, env=environ | (env or {}), user=user))
        wait_for(str(command[0]), listening)

    try:
        start()
        restarts[url(port)] = start
        yield url(port)
    finally:
        for process in processes:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def minio(folder: Path, webhook: str = "", token: str = "") -> Iterator[str]:
    """Yields the URL of a MinIO that has the warehouse bucket."""
    port = free_port()
    env = {
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_NOTIFY_WEBHOOK_ENABLE_SINTER": "on" if webhook else "off",
        "MINIO_NOTIFY_WEBHOOK_ENDPOINT_SINTER": webhook,
        "MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_SINTER": token,
    }

    def bucket_created() -> bool:
        try:
            return bool(boto3.client("s3", endpoint_url=url(port)).create_bucket(Bucket=BUCKET))
        except ClientError:  # it listens before it is ready
            return False

    command = [TOOLS / "conda/bin/minio", "server", "--address", f"127.0.0.1:{port}", "--certs-dir", folder / "certs"]
    with running([*command, folder / "data"], port, folder / "minio.log", env) as endpoint:
        wait_for("MinIO", bucket_created)
        yield endpoint


@dataclass
class PostgreSQL:
    port: int
    data: Path

    def uri(self, database: str = "postgres") -> str:
        """As PyIceberg takes it."""
        return f"postgresql+psycopg2://sinter:{SECRET_KEY}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement: str, database: str = "postgres") -> list[tuple]:
        with closing(psycopg2.connect(self.uri(database).replace("+psycopg2", ""))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def is_ready(self) -> bool:
        try:
            return bool(self.sql("SELECT 1"))
        except psycopg2.OperationalError:
            return False

    @contextmanager
    def crashed(self) -> Iterator[None]:
        """Stops the server without a checkpoint, and has it recover when the block ends."""
        lock = self.data / "postmaster.pid"
        os.kill(int(lock.read_text().split()[0]), signal.SIGQUIT)
        wait_for("PostgreSQL to stop", lambda: not lock.exists())
        try:
            yield
        finally:
            restarts[url(self.port)]()
            wait_for("PostgreSQL", self.is_ready)


@contextmanager
def postgresql(log: Path) -> Iterator[PostgreSQL]:
    """Runs an empty server. PostgreSQL refuses root, and another user may not reach the checkout."""
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name:
        folder, programs = Path(name), TOOLS / "postgresql"
        if user:
            shutil.chown(folder, user)
            programs = shutil.copytree(programs, folder / "programs", symlinks=True)
        (folder / "password").write_text(SECRET_KEY)
        create = [programs / "bin/initdb", "--username=sinter", "--auth=scram-sha-256", "--no-sync", "--no-locale"]
        create += [f"--pwfile={folder}/password", folder / "data"]
        subprocess.run(create, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        command = [programs / "bin/postgres", "-D", folder / "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        command += ["-c", "fsync=off"]  # the tests crash the server, and never the machine
        with running(command, port, log, user=user):
            server = PostgreSQL(port, folder / "data")
            wait_for("PostgreSQL", server.is_ready)
            yield server


def rest_catalog(folder: Path, storage: dict[str, str]) -> AbstractContextManager[str]:
    port = free_port()
    properties = {
        "uri": f"jdbc:sqlite:{folder}/catalog.db",
        "clients": "1",
        "jdbc.schema-version": "V1",
        "warehouse": f"s3://{BUCKET}",
        "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        **storage,
    }
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{TOOLS}/jars/catalog/*"]
    arguments = [str(port), *(f"{key}={value}" for key, value in properties.items())]
    return running([*java, ROOT / "integration/java/RestCatalog.java", *arguments], port, folder / "catalog.log")


@dataclass
class HiveMetastore:
    version: str
    uri: str
    uri_with_sasl: str


@contextmanager
def hive_metastore(folder: Path, version: str) -> Iterator[HiveMetastore]:
    """Runs an empty metastore, whose warehouse is in the folder."""
    port, sasl_port = free_port(), free_port()
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{TOOLS}/hive/{version}/*"]
    java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", f"-Dderby.stream.error.file={folder}/derby.log"]
    java += ["-Dderby.locks.deadlockTimeout=1"]
    arguments = [str(port), str(sasl_port), f"file:{folder}/warehouse"]
    with running([*java, ROOT / "integration/java/HiveMetastore.java", *arguments], port, folder / "metastore.log"):
        yield HiveMetastore(version, f"thrift://127.0.0.1:{port}", f"thrift://127.0.0.1:{sasl_port}")


def moto(folder: Path) -> AbstractContextManager[str]:
    # One thread: with more, moto lets several writers pass the same condition.
    script = (
        "import sys, moto.server as m, werkzeug.serving as w;"
        "w.run_simple('127.0.0.1', int(sys.argv[1]), m.DomainDispatcherApplication(m.create_backend_app))"
    )
    port = free_port()
    return running([sys.executable, "-c", script, str(port)], port, folder / "moto.log")


@contextmanager
def stalled(path: Path) -> Iterator[None]:
    """Makes whoever opens a file during the block wait for good."""
    content = path.read_bytes()
    path.unlink()
    os.mkfifo(path)
    try:
        yield
    finally:
        path.unlink()
        path.write_bytes(content)


def held_commit(catalog: str) -> AbstractContextManager[tuple[str, Event, Event]]:
    """A proxy for a REST catalog that holds commits."""
    return held_requests(catalog, "POST", "/")


@contextmanager
def held_requests(target: str, method: str, prefix: str) -> Iterator[tuple[str, Event, Event]]:
    """Yields the URL of a proxy, an event that a matching request sets, and one that lets such requests pass."""
    arrived, release = Event(), Event()

    class Proxy(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.command == method and self.path.startswith(prefix):
                arrived.set()
                release.wait()
            with closing(HTTPConnection(target.removeprefix("http://"))) as upstream:
                upstream.request(self.command, self.path, body, self.headers)  # S3's signature covers the headers
                response = upstream.getresponse()
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name.lower() not in ("connection", "transfer-encoding"):
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(response.read())

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield url(server.server_port), arrived, release
        finally:
            release.set()
            server.shutdown()
