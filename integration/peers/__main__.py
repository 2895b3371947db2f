"""Prints one Markdown row for each program on each workload, and fails if any result is wrong."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from pyspark.errors import PySparkException

import servers
from peers import programs
from peers.programs import Cost, Spark
from peers.s3 import S3Table, Server
from peers.table import Table, fingerprint, query_seconds
from peers.workloads import WORKLOADS, Workload

HEADER = """| Workload | Program | CPU s | Times sinter's | Wall s | MiB | Requests | MB out | Query s |
|---|---|--:|--:|--:|--:|--:|--:|--:|"""


class Comparison:
    def __init__(self, workload: Workload, table: Table) -> None:
        self.workload, self.table, self.out = workload, table, table.folder / "out"
        self.before = table.stored()
        self.inputs = [str(f) for f in table.data_files()] if workload.rewrites else []
        self.expected = fingerprint(self.inputs, workload.where) if workload.rewrites else None

    def programs(self, spark: Spark) -> dict[str, Callable[[], Cost]]:
        w, table = self.workload, self.table
        sides = {"sinter": lambda: programs.sinter(table, *w.sinter)}
        if w is WORKLOADS["tiny"]:
            sides["sinter, one core"] = lambda: programs.sinter(table, *w.sinter, cores="0")
        if w is WORKLOADS["medium"]:
            forced = (*w.sinter, "--option=rewrite-all=true")
            sides["sinter, re-encoding"] = lambda: programs.sinter(table, *forced)
            sides["sinter, re-encoding on one core"] = lambda: programs.sinter(table, *forced, cores="0")
        sides["Spark"] = lambda: spark.run(table, w.spark)
        if w.rewrites and w.iceberg_go:
            sides["iceberg-go"] = lambda: programs.iceberg_go(table)
        if w.rewrites and not w.on_s3:
            sides["DuckDB"] = lambda: programs.duckdb_copy(self.inputs, f"WHERE {w.where} {w.order}", self.out)
        if w is WORKLOADS["tiny"] or w is WORKLOADS["medium"]:
            sides["Plain copy"] = lambda: programs.plain_copy(self.inputs, self.out)
        return sides

    def check(self, program: str) -> list[str]:
        """Returns the files that a rewrite made."""
        if not self.workload.rewrites:
            left = self.table.stored()
            self.expected = self.expected or left
            assert left == self.expected and left < self.before, f"{program} left other files than sinter"
            return []
        if program == "Plain copy":
            return []
        files = [str(f) for f in (self.out.iterdir() if program == "DuckDB" else self.table.data_files())]
        assert not set(files) & set(self.inputs), f"{program} left some files as they were"
        assert fingerprint(files) == self.expected, f"{program} changed the rows"
        return files

    def describe(self) -> str:
        if not self.workload.rewrites:
            return f"{len(self.before):,} files"
        return f"{len(self.inputs):,} files, {megabytes(self.inputs):.0f} MB"


def megabytes(files: list[str]) -> float:
    return sum(map(os.path.getsize, files)) / 1e6


def compare(name: str, scale: int, runs: int, spark: Spark, s3: Server, wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        workload, place = WORKLOADS[name], Path(folder) / "table"
        table = S3Table(place, s3) if workload.on_s3 else Table(place)
        table.folder.mkdir()
        s3.keep_only(set())
        workload.generate(table, scale, spark)
        table.save()
        comparison = Comparison(workload, table)
        label, ours = f"{name}: {comparison.describe()}", 0.0
        for program, run in comparison.programs(spark).items():
            if wanted and program not in wanted:
                continue
            warm_ups, costs = int(program == "Spark" and scale == 1), []
            try:
                for i in range(warm_ups + runs):
                    table.restore()
                    os.sync()  # or this run would wait for the last one's writes
                    cost, requests = table.measure(run, warm_up=i < warm_ups)
                    costs.append(cost)
                    files = comparison.check(program)
            except (ChildProcessError, PySparkException) as failure:
                if program.startswith("sinter"):
                    raise
                print(f"| | {program} | Did not finish: {' '.join(str(failure).split())[-150:]} | | | | | | |")
                continue
            cpu, wall, mib = map(statistics.median, zip(*costs[warm_ups:], strict=True))
            ours = ours or cpu
            output = f"{megabytes(files):.1f} | {query_seconds(files, runs):.2f}" if files else " | "
            figures = f"{cpu:.2f} | {cpu / ours:.1f} | {wall:.2f} | {mib:,.0f} | {requests} | {output}"
            print(f"| {label} | {program} | {figures} |", flush=True)
            label = ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="peers")
    parser.add_argument("--workload", action="append", choices=WORKLOADS)
    parser.add_argument("--program", action="append", default=[])
    parser.add_argument("--scale", action="append", type=int, help="1 and 10 unless given")
    parser.add_argument("--runs", type=int, default=3, help="at the first size")
    parser.add_argument("--large-runs", type=int, default=1, help="at any other")
    options = parser.parse_args()
    servers.isolate_environment()
    # The server knows no checksums but MD5.
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", AWS_REQUEST_CHECKSUM_CALCULATION="WHEN_REQUIRED")
    s3 = Server()
    os.environ["AWS_ENDPOINT_URL"] = s3.endpoint
    with tempfile.TemporaryDirectory() as folder:
        spark = Spark(Path(folder), s3.endpoint)
        print("Spark's start-up, not in its rows: {:.1f} CPU s, {:.1f} s, {:.0f} MiB\n".format(*spark.start_up))
        print(HEADER, flush=True)
        for scale in options.scale or [1, 10]:
            for name in options.workload or WORKLOADS:
                compare(name, scale, options.runs if scale == 1 else options.large_runs, spark, s3, options.program)
        spark.session.stop()


main()
