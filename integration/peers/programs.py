"""The programs that are compared, and what each is charged."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from peers.table import NAME, TARGET_BYTES, Table
from servers import ROOT, TOOLS

BENCH = ROOT / "bin/bench"
LIMIT_SECONDS = float(os.environ.get("PEERS_LIMIT_SECONDS", 300))


class UnfinishedError(Exception):
    """A program failed, or was stopped at the limit."""


class Cost(NamedTuple):
    cpu: float
    wall: float
    mib: float


def measure(*command: str | Path, limit: float = LIMIT_SECONDS) -> Cost:
    """bin/bench starts the command, because a child's peak memory begins at its parent's, and this process is large."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([BENCH, "measure", *command], text=True, process_group=0, **pipes) as child:
        try:
            output, problems = child.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            raise UnfinishedError(f"stopped after {limit:g} s") from None
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
    if child.returncode:
        raise UnfinishedError(problems[-1000:])
    return Cost(*json.loads(output))


def sinter(table: Table, *arguments: str, cores: str = "") -> Cost:
    command = [ROOT / "bin/sinter", "--catalog", table.catalog, "--state", table.folder / "state.db"]
    return measure(*(["taskset", "-c", cores] if cores else []), *command, arguments[0], NAME, *arguments[1:])


def iceberg_go(table: Table, limit: float) -> Cost:
    return measure(BENCH, "rewrite", table.folder, limit=limit)


def duckdb_copy(files: list[str], where: str, sort_key: str, out: Path, threads: int, limit: float) -> Cost:
    """It is told which rows live, so it reads no delete file. Python's start counts only towards its memory."""
    file_list, times = out.with_suffix(".txt"), out.with_suffix(".json")
    file_list.write_text("\n".join(files))
    out.mkdir()
    settings = {"threads": threads, "enable_external_file_cache": False, "preserve_insertion_order": bool(sort_key)}
    rows = f"FROM read_parquet(getvariable('files'), hive_partitioning = false) WHERE {where}"
    options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER false"
    if sort_key:
        # One file, because its threads can lose the order when it cuts files by size.
        copy = f"COPY ({rows} ORDER BY {sort_key}) TO '{out}/sorted.parquet' ({options})"
    else:
        copy = f"COPY ({rows}) TO '{out}' ({options}, FILE_SIZE_BYTES {TARGET_BYTES})"
    script = Path(__file__).with_name("duckdb_copy.py")
    whole = measure(sys.executable, script, json.dumps(settings), copy, file_list, times, limit=limit)
    return Cost(*json.loads(times.read_text()), whole.mib)


def plain_copy(files: list[str], out: Path) -> Cost:
    """Its memory is left out, as it is less than that of the process that measures it."""
    out.with_suffix(".txt").write_text("\n".join(files))
    return measure("sh", "-c", 'xargs cat < "$0.txt" > "$0" && sync "$0"', out)._replace(mib=0)


class Spark:
    """One JVM for the whole run. A call is charged what the JVM uses during it."""

    def __init__(self, folder: Path, s3_endpoint: str) -> None:
        began = time.perf_counter()
        settings = {
            "spark.driver.extraClassPath": f"{TOOLS}/jars/spark/*:{next(TOOLS.glob('jars/catalog/sqlite-jdbc*'))}",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "8g",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
            "spark.sql.shuffle.partitions": str(2 * os.cpu_count()),
            "spark.sql.warehouse.dir": str(folder / "spark"),
            "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
            "spark.sql.defaultCatalog": "lake",
            "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.lake.type": "jdbc",
            "spark.sql.catalog.lake.uri": f"jdbc:sqlite:{folder}/spark.db",
            "spark.sql.catalog.lake.warehouse": str(folder / "spark"),
            "spark.sql.catalog.lake.cache-enabled": "false",
            "spark.sql.catalog.lake.io-impl": "org.apache.iceberg.io.ResolvingFileIO",
            "spark.sql.catalog.lake.s3.endpoint": s3_endpoint,
            "spark.sql.catalog.lake.s3.path-style-access": "true",
            "spark.sql.catalog.lake.s3.chunked-encoding-enabled": "false",
        }
        self.session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
        self.session.sql("CREATE NAMESPACE bench")
        self.iceberg = self.session._jvm.org.apache.iceberg
        self.process = Path(f"/proc/{self.session._jvm.ProcessHandle.current().pid()}")
        self.start_up = Cost(self.cpu(), time.perf_counter() - began, self.peak())

    def cpu(self) -> float:
        fields = (self.process / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak(self) -> float:
        return int((self.process / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

    def open(self, table: Table) -> None:
        self.session.sql(f"CALL system.register_table('{NAME}', '{table.pointer()}')")

    def java(self) -> object:
        return self.iceberg.spark.Spark3Util.loadIcebergTable(self.session._jsparkSession, NAME)

    def close(self, table: Table) -> None:
        table.pointer(self.java().operations().current().metadataFileLocation())
        self.session.sql(f"DROP TABLE {NAME}")

    def run(self, table: Table, statement: str, limit: float) -> Cost:
        self.open(table)
        self.session._jvm.System.gc()
        time.sleep(0.5)  # for the JVM to give its memory back
        (self.process / "clear_refs").write_text("5")
        ended = threading.Event()
        watch = threading.Thread(target=self.cancel_at_limit, args=[ended, limit])
        watch.start()
        cpu, began = self.cpu(), time.perf_counter()
        try:
            self.session.sql(statement).collect()
            return Cost(self.cpu() - cpu, time.perf_counter() - began, self.peak())
        except (Py4JJavaError, PySparkException) as failure:
            stopped = f"stopped after {limit:g} s and {self.cpu() - cpu:.0f} CPU s"
            raise UnfinishedError(stopped if time.perf_counter() - began >= limit else failure) from failure
        finally:
            ended.set()
            watch.join()
            self.close(table)
            self.wait_until_idle()

    def cancel_at_limit(self, ended: threading.Event, limit: float) -> None:
        """A procedure is several jobs, so this goes on until it has ended."""
        wait = limit
        while not ended.wait(wait):
            self.session.sparkContext.cancelAllJobs()
            wait = 1

    def wait_until_idle(self) -> None:
        """Cancelled tasks and the compiler would take cores from the next program."""
        before = 0.0
        while (now := self.cpu()) - before > 0.05:
            before = now
            time.sleep(0.3)
