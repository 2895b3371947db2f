"""`make invoke`: runs functions on their sample events, against a MinIO and a moto that it starts."""

import json
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import load_catalog

import lambdas
import servers
from harness import ENABLED

SAM = servers.TOOLS / "sam/bin/sam"
ARCHITECTURE = "arm64" if platform.machine() in ("arm64", "aarch64") else "x86_64"


def has_container_engine() -> bool:
    """The containers reach the servers on loopback through the host's network, which only Linux shares."""
    docker = sys.platform == "linux" and shutil.which("docker")
    return bool(docker) and subprocess.run([docker, "info"], capture_output=True).returncode == 0


def create_sample_table(moto: str, minio: str) -> None:
    properties = {
        "glue.endpoint": moto,
        "glue.region": servers.REGION,
        "s3.endpoint": minio,
        "s3.region": servers.REGION,
    }
    catalog = load_catalog("glue", type="glue", warehouse=f"s3://{servers.BUCKET}", **properties)
    catalog.create_namespace("sales")
    table = catalog.create_table("sales.orders", pa.schema([("id", pa.int64())]), properties=ENABLED)
    for i in range(5):
        table.append(pa.table({"id": [i]}))


def in_container(stack: lambdas.Stack, function: str, sample: Path, folder: Path) -> dict[str, Any]:
    variables = {"AWS_ENDPOINT_URL": stack.moto, "AWS_ENDPOINT_URL_S3": stack.minio}
    (folder / "env.json").write_text(json.dumps({function: stack.functions[function]["Variables"] | variables}))
    command = [SAM, "local", "invoke", function, "--event", sample, "--env-vars", folder / "env.json"]
    command += ["--template", folder / "build/template.yaml", "--docker-network", "host"]
    command += ["--parameter-overrides", f"Architecture={ARCHITECTURE}"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.strip().splitlines()[-1]) or {}


def in_emulator(stack: lambdas.Stack, function: str, sample: Path, folder: Path) -> dict[str, Any]:
    with stack.emulated(function, folder, {}):
        answer = stack.invoke(function, sample.read_bytes())
    log = folder / f"{function}.log"
    print(*(line for line in log.read_text().splitlines(keepends=True) if line.startswith("{")), sep="", end="")
    log.unlink()
    return answer


def main(wanted: str = "") -> int:
    samples = sorted((servers.ROOT / "events").glob(f"{wanted.strip().lower()}*.json"))
    if not samples:
        print(f"no sample in events/ starts with {wanted!r}; F names a function, such as F=evaluate", file=sys.stderr)
        return 2
    servers.isolate_environment()
    invoke, failed = in_container if has_container_engine() else in_emulator, []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if invoke is in_container:
            build = [SAM, "build", "--build-dir", folder / "build", "--parameter-overrides"]
            subprocess.run([*build, f"Architecture={ARCHITECTURE}"], check=True, cwd=servers.ROOT)
        else:
            print("No container engine, so the functions run under AWS's runtime interface emulator.")
        with servers.minio(folder) as minio, servers.moto(folder) as moto:
            stack = lambdas.Stack(moto, minio)
            create_sample_table(moto, minio)
            for sample in samples:
                print(f"== {sample.name}", flush=True)
                print(json.dumps(answer := invoke(stack, stack.function_for(sample), sample, folder)))
                if answer.get("errorMessage") or answer.get("batchItemFailures"):
                    failed.append(sample.name)
    print(f"failed: {', '.join(failed)}" if failed else f"All {len(samples)} succeeded.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
