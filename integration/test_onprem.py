"""Several services on DynamoDB state with a catalog in PostgreSQL, and the command as people install it."""

import hashlib
import os
import platform
import subprocess
import sys
import tarfile
import urllib.request
import zipfile
from contextlib import ExitStack

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog

import servers
from harness import ENABLED, Sinter
from servers import BUCKET, ROOT, wait_for


def create(catalog, name, commits=6):
    catalog.create_namespace_if_not_exists(name.split(".")[0])
    table = catalog.create_table(name, pa.schema([("id", pa.int64())]))
    for i in range(commits):
        table.append(pa.table({"id": [i]}))
    table.transaction().set_properties(ENABLED).commit_transaction()
    return table


def is_compacted(table, commits=6):
    assert sorted(table.refresh().scan().to_arrow()["id"].to_pylist()) == list(range(commits))
    return len(table.inspect.files()) == 1


def test_two_services_share_the_work_on_dynamodb(moto, minio, postgresql, storage, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)
    with ExitStack() as running:
        uri = postgresql.uri()
        catalog = load_catalog("default", uri=uri, warehouse=f"s3://{BUCKET}/shared", **storage)
        running.callback(catalog.engine.dispose)
        proxy, arrived, release = running.enter_context(
            servers.held_requests(minio, "GET", f"/{BUCKET}/shared/db/held/data/")
        )
        properties = storage | {"s3.endpoint": proxy}
        sinter = Sinter(uri, "dynamodb://shared", tuple(f"--catalog-prop={k}={v}" for k, v in properties.items()))
        assert "needs --work" in sinter.run("serve", exit_code=2).stderr

        def serve(name, *flags):
            port = servers.free_port()
            command = sinter.command(
                "serve", f"--listen=127.0.0.1:{port}", "--sweep-interval=5s", "--workers=1", *flags
            )
            return servers.running(command, port, tmp_path / f"{name}.log")

        def chunks(name):
            return (tmp_path / f"{name}.log").read_text().count("chunk merged")

        with serve("first", f"--work=s3://{BUCKET}/shared-work"):
            # An idle service can take every chunk that it queues, so the first one's only worker is kept busy.
            held = create(catalog, "db.held")
            assert arrived.wait(120)
            second = running.enter_context(serve("second"))
            tables = [create(catalog, f"db.t{i}") for i in range(2)]
            wait_for("the other tables", lambda: all(map(is_compacted, tables)))
            assert (chunks("first"), chunks("second")) == (0, 2)
            release.set()
            wait_for("the held table", lambda: is_compacted(held))
            assert (chunks("first"), chunks("second")) == (1, 2)

            tables += [held, *(create(catalog, f"db.t{i}") for i in range(2, 6))]
            wait_for("the tables that both could take", lambda: all(map(is_compacted, tables)))
        assert chunks("first") + chunks("second") == len(tables)
        assert all(sum(s.summary.operation.value == "replace" for s in t.snapshots()) == 1 for t in tables)
        assert "belongs to a service" in sinter.run("serve", "--work=s3://other/folder", exit_code=1).stderr

        last = create(catalog, "db.after_the_first_has_gone")
        wait_for("the second service alone", lambda: is_compacted(last))
        result = sinter.json("expire", "db.t0", "--submit", "--older-than=0s", "--retain-last=1", "--yes")
        assert result["expired_snapshots"] == 6 and is_compacted(tables[0])
        with urllib.request.urlopen(second + "/metrics") as response:
            assert 'sinter_jobs_total{task="expire"} 1' in response.read().decode()


def make(folder, *arguments):
    # Without -trimpath, the build cache of the other tests serves.
    done = subprocess.run(["make", "-C", folder, *arguments, "DIST_FLAGS="], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def from_archive(folder):
    machine = "arm64" if platform.machine() in ("arm64", "aarch64") else "amd64"
    dist = folder / "dist"
    make(
        ROOT, "dist", f"DIST={dist}", "VERSION=v0.0.1", f"PLATFORMS={sys.platform}/{machine}", f"LAMBDA_ARCH={machine}"
    )
    sums = dict(line.split()[::-1] for line in (dist / "SHA256SUMS").read_text().splitlines())
    assert sums == {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in dist.glob("sinter*")}
    assert len(sums) == 1 + len(list((ROOT / "functions").iterdir()))
    assert zipfile.ZipFile(dist / f"sinter-purge_v0.0.1_lambda_{machine}.zip").namelist() == ["bootstrap"]
    tarfile.open(dist / f"sinter_v0.0.1_{sys.platform}_{machine}.tar.gz").extractall(folder / "bin", filter="data")
    assert "v0.0.1" in subprocess.check_output([folder / "bin/sinter", "--version"], text=True)


def from_clone(folder):
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), folder / "clone"], check=True)
    make(folder / "clone", "install", f"PREFIX={folder}")


@pytest.mark.parametrize("install", [from_archive, from_clone])
def test_the_installed_command_maintains_a_table(install, tmp_path):
    install(tmp_path)
    uri = f"sqlite:///{tmp_path}/catalog.db"
    table = create(load_catalog("default", uri=uri, warehouse=tmp_path.as_uri()), "db.t")
    environment = {"PATH": f"{tmp_path}/bin:{os.defpath}", "HOME": str(tmp_path), "SINTER_CATALOG": uri}
    subprocess.run("sinter doctor && sinter run", shell=True, check=True, cwd=tmp_path, env=environment)
    assert is_compacted(table)
