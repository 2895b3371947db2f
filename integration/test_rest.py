"""sinter has no valid keys: Iceberg's REST fixture signs its requests, and MinIO checks each signature."""

import datetime as dt
import random
from collections.abc import Iterator
from pathlib import Path

import boto3
import pyarrow as pa
import pytest
from botocore.awsrequest import AWSRequest
from pyiceberg.catalog import load_catalog

import servers
from harness import Sinter
from servers import BUCKET

PART_BYTES = 64 << 20


@pytest.fixture
def signing_catalog(tmp_path: Path, storage: dict[str, str]) -> Iterator[str]:
    with servers.rest_catalog(tmp_path, {**storage, "sign": "true"}) as uri:
        yield uri


def backdate(request: AWSRequest, **_: object) -> None:
    request.headers["X-Minio-Source-Mtime"] = "2020-01-01T00:00:00Z"


def test_a_table_is_maintained_through_remote_signing(
    signing_catalog: str, minio: str, storage: dict[str, str], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    s3 = boto3.client("s3", endpoint_url=minio)
    s3.meta.events.register("before-sign.s3.PutObject", backdate)
    catalog = load_catalog("signing", uri=signing_catalog, **storage)
    catalog.create_namespace("signed")
    table = catalog.create_table("signed.t", pa.schema([("id", pa.int64()), ("noise", pa.binary())]))
    noise = random.Random(0)
    for batch in range(6):
        ids = range(batch * 600, (batch + 1) * 600)
        table.append(pa.table({"id": ids, "noise": [noise.randbytes(20_000) for _ in ids]}))
    rows = table.scan().to_arrow().sort_by("id")
    orphan = "signed/t/data/k=a b+c%2Fé/orphan.parquet"
    s3.put_object(Bucket=BUCKET, Key=orphan, Body=b"junk")

    def keys() -> set[str]:
        return {entry["Key"] for entry in s3.list_objects_v2(Bucket=BUCKET, Prefix="signed/t/data/")["Contents"]}

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not the secret")
    unsigned = Sinter(signing_catalog, tmp_path / "other.db", ("--catalog-prop", "s3.remote-signing-enabled=false"))
    assert "SignatureDoesNotMatch" in unsigned.run("compact", "signed.t", "--dry-run", exit_code=1).stderr

    sinter = Sinter(signing_catalog, tmp_path / "state.db")
    sinter.compact("signed.t")
    [merged] = [task.file for task in table.refresh().scan().plan_files()]
    assert merged.file_size_in_bytes > PART_BYTES, "or no multipart upload was signed"

    assert orphan in keys()
    sinter.json("orphans", "signed.t", "--yes")
    assert orphan not in keys()

    now = dt.datetime.now(dt.UTC).isoformat()
    sinter.json("expire", "signed.t", "--older-than", now, "--retain-last", "1", "--yes")
    assert len(table.refresh().snapshots()) == 1
    assert table.scan().to_arrow().sort_by("id") == rows
