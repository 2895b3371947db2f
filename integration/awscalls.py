"""A proxy that stands for AWS to one function, and records what each of its requests needs from IAM."""

import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit
from xml.etree import ElementTree

from servers import REGION, url
from template import ACCOUNT

Call = tuple[str, str]


def s3_calls(method: str, target: str, body: bytes) -> list[Call]:
    address = urlsplit(target)
    query, arn = parse_qs(address.query, keep_blank_values=True), "arn:aws:s3:::" + unquote(address.path.strip("/"))
    if "delete" in query:
        return [("s3:DeleteObject", f"{arn}/{key.text}") for key in ElementTree.fromstring(body).iterfind(".//{*}Key")]
    if "/" not in arn:
        assert method == "GET" and query.keys() & {"uploads", "list-type"}, target
        return [("s3:ListBucketMultipartUploads" if "uploads" in query else "s3:ListBucket", arn)]
    delete = "AbortMultipartUpload" if "uploadId" in query else "DeleteObject"
    return [("s3:" + {"GET": "GetObject", "HEAD": "GetObject", "DELETE": delete}.get(method, "PutObject"), arn)]


def json_calls(service: str, operation: str, request: dict) -> list[Call]:
    prefix = f"arn:aws:{service}:{REGION}:{ACCOUNT}:"
    match service:
        case "dynamodb":
            resources = [prefix + "table/" + request["TableName"]]
        case "sqs":
            resources = [prefix + request["QueueUrl"].rsplit("/", 1)[-1]]
        case "secretsmanager":
            resources = [request["SecretId"]]
        case "glue":  # it checks the catalog and the database too
            database = request.get("DatabaseName") or request.get("Name", "any")
            resources = [prefix + "catalog", prefix + "database/" + database]
            resources += [f"{prefix}table/{database}/{request.get('Name', 'any')}"] * ("Table" in operation)
        case _:
            resources = ["unknown"]
    return [(f"{service}:{operation}", resource) for resource in resources]


@contextmanager
def recorded(minio: str, moto: str, rest: str, calls: set[Call]) -> Iterator[str]:
    """Yields the URL of S3, the other services and the REST catalog in one. Signatures tell them apart."""

    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            scope = re.search(r"/(\w+)/aws4_request", self.headers.get("Authorization", ""))
            if not scope:
                server = rest
            elif scope[1] == "s3":
                server = minio
                calls.update(s3_calls(self.command, self.path, body))
            else:
                server = moto
                calls.update(json_calls(scope[1], self.headers["X-Amz-Target"].split(".")[1], json.loads(body)))
            with closing(HTTPConnection(server.removeprefix("http://"))) as upstream:
                kept = {k: v for k, v in self.headers.items() if scope or k != "Accept-Encoding"}
                upstream.request(self.command, self.path, body, kept)
                response = upstream.getresponse()
                answer = response.read()
            if not scope:  # the endpoint that it vends must lead here too
                answer = answer.replace(minio.encode(), url(self.server.server_port).encode())
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                    self.send_header(name, value)
            length = response.getheader("Content-Length", "0") if self.command == "HEAD" else len(answer)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield url(server.server_port)
        finally:
            server.shutdown()
