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
from peers.table import Table, fingerprint, query_seconds
from peers.workloads import WORKLOADS, Workload

HEADER = """| Workload | Program | CPU s | Times sinter's | Wall s | MiB | MB out | Query s |
|---|---|--:|--:|--:|--:|--:|--:|"""


class Comparison:
    def __init__(self, workload: Workload, table: Table) -> None:
        self.workload, self.table, self.out = workload, table, table.folder / "out"
        self.before = table.stored()
        self.inputs = [str(f) for f in table.data_files()] if workload.rewrites else []
        self.expected = fingerprint(self.inputs, workload.where) if workload.rewrites else None

    def programs(self, spark: Spark) -> dict[str, Callable[[], Cost]]:
        w, table = self.workload, self.table
        sides = {"sinter": lambda: programs.sinter(table, *w.sinter), "Spark": lambda: spark.run(table, w.spark)}
        if w.rewrites and w.iceberg_go:
            sides["iceberg-go"] = lambda: programs.iceberg_go(table)
        if w.rewrites:
            sides["DuckDB"] = lambda: programs.duckdb_copy(self.inputs, f"WHERE {w.where} {w.order}", self.out)
        if w is WORKLOADS["tiny"] or w is WORKLOADS["medium"]:
            sides["Plain copy"] = lambda: programs.plain_copy(self.inputs, self.out)
        if w is WORKLOADS["tiny"] or w is WORKLOADS["medium-reencoded"]:
            sides["sinter, one core"] = lambda: programs.sinter(table, *w.sinter, cores="0")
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


def compare(name: str, scale: int, runs: int, spark: Spark, wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Table(Path(folder) / "table")
        table.folder.mkdir()
        WORKLOADS[name].generate(table, scale, spark)
        table.save()
        comparison = Comparison(WORKLOADS[name], table)
        label, ours = f"{name}: {comparison.describe()}", 0.0
        for program, run in comparison.programs(spark).items():
            if wanted and program not in wanted:
                continue
            warm_up, costs = int(program == "Spark" and scale == 1), []
            try:
                for _ in range(warm_up + runs):
                    table.restore()
                    costs.append(run())
                    files = comparison.check(program)
            except (ChildProcessError, PySparkException) as failure:
                if program.startswith("sinter"):
                    raise
                print(f"| | {program} | Did not finish: {' '.join(str(failure).split())[-150:]} | | | | | |")
                continue
            cpu, wall, mib = map(statistics.median, zip(*costs[warm_up:], strict=True))
            ours, output = ours or cpu, f"{megabytes(files):.1f} | {query_seconds(files):.2f}" if files else " | "
            print(
                f"| {label} | {program} | {cpu:.2f} | {cpu / ours:.1f} | {wall:.2f} | {mib:,.0f} | {output} |",
                flush=True,
            )
            label = ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="peers")
    parser.add_argument("--workload", action="append", choices=WORKLOADS)
    parser.add_argument("--program", action="append", default=[])
    parser.add_argument("--scale", action="append", type=int, help="1 and 10 unless given")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    servers.isolate_environment()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        spark = Spark(Path(folder))
        print("Spark's start-up, not in its rows: {:.1f} CPU s, {:.1f} s, {:.0f} MiB\n".format(*spark.start_up))
        print(HEADER, flush=True)
        for scale in options.scale or [1, 10]:
            for name in options.workload or WORKLOADS:
                compare(name, scale, options.runs, spark, options.program)
        spark.session.stop()


main()
