"""Prints one Markdown row for each program on each workload, then the targets. Fails if any result is wrong."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import servers
from peers import report
from peers.comparison import Comparison, Sample, engine
from peers.programs import LIMIT_SECONDS, Spark, UnfinishedError
from peers.report import Results
from peers.s3 import S3Table, Server
from peers.table import Table
from peers.workloads import WORKLOADS, Workload

# A program that takes longer runs once.
REPEAT_SECONDS = 10
# The limit at a larger size of a workload that stalls.
STALL_SECONDS = 60


@dataclass
class Benchmark:
    options: argparse.Namespace
    folder: Path
    spark: Spark
    s3: Server

    @contextmanager
    def generated(self, workload: Workload, scale: int) -> Iterator[Comparison]:
        place = self.folder / "table"
        table = S3Table(place, self.s3) if workload.on_s3 else Table(place)
        table.folder.mkdir()
        self.s3.keep_only(set())
        workload.generate(table, scale, self.spark)
        table.save()
        table.warm()
        yield Comparison(workload, table, scale)
        table.remove()

    def compare(self, comparison: Comparison, smaller: Results) -> Results:
        """`smaller` is what the workload's last size gave, if it had one."""
        options, workload = self.options, comparison.workload
        large = comparison.scale > 1
        hurried = large and not options.thorough
        limit = min(STALL_SECONDS, LIMIT_SECONDS) if hurried and workload.stalls else LIMIT_SECONDS
        without = [*options.without, "iceberg-go"] if hurried else options.without
        sides = {p: run for p, run in comparison.programs(self.spark, limit).items() if engine(p) not in without}
        samples: dict[str, list[Sample]] = {program: [] for program in sides}
        failures = hopeless(smaller, limit)
        runs = options.large_runs if large and not workload.brief else options.runs
        # A program's other rows share its discarded run, which also lets the JVM compile Spark's code.
        cold = set() if smaller else {program for program in sides if program == engine(program)}
        # The programs take turns, so that a slow minute of the machine falls on all of them.
        for program in list(sides) * runs:
            if program in failures or any(s.wall > REPEAT_SECONDS for s in samples[program]):
                continue
            try:
                if program in cold:
                    cold.remove(program)
                    comparison.discard(sides[program])
                samples[program].append(comparison.sample(program, sides[program], time_query=not hurried))
            except UnfinishedError as failure:
                if engine(program) == "sinter":
                    raise
                failures[program] = "did not finish: " + " ".join(str(failure).split())[-150:]
        return {program: failures.get(program) or report.median(samples[program]) for program in sides}

    def run(self) -> Iterator[tuple[tuple[str, int], Results]]:
        """Prints each table's results, and yields them with its workload's name and its scale."""
        columns: list[str] = []
        for name in self.options.workload or WORKLOADS:
            workload, results = WORKLOADS[name], {}
            if columns != report.columns(workload):
                columns = report.columns(workload)
                report.print_results_header(columns)
            for scale in self.options.scale:
                if scale > 1 and workload.one_size:
                    continue
                began = time.perf_counter()
                with self.generated(workload, scale) as comparison:
                    ready = time.perf_counter()
                    results = self.compare(comparison, results)
                    report.print_results(f"**{name}**: {comparison.size}", columns, results)
                took = f"{ready - began:.0f} s to make, {time.perf_counter() - ready:.0f} s to compare"
                print(f"{name} at scale {scale}: {took}", file=sys.stderr)
                yield (name, scale), results


def hopeless(smaller: Results, limit: float) -> dict[str, str]:
    """The peers that would not finish a larger size."""
    slow = (program for program, result in smaller.items() if isinstance(result, str) or result.wall > limit)
    return {p: f"not run: it did not finish a smaller size in {limit:g} s" for p in slow if engine(p) != "sinter"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="peers")
    parser.add_argument("--workload", action="append", choices=WORKLOADS)
    parser.add_argument("--without", action="append", default=[], choices=["Spark", "iceberg-go", "DuckDB"])
    parser.add_argument("--scale", action="append", type=int, help="1 and 10 unless given")
    parser.add_argument("--runs", type=int, default=3, help="at scale 1")
    parser.add_argument("--large-runs", type=int, default=1, help="at any other")
    thorough = "above scale 1, also run iceberg-go, time the queries, and give every program the whole limit"
    parser.add_argument("--thorough", action="store_true", help=thorough)
    options = parser.parse_args()
    options.scale = sorted(set(options.scale or [1, 10]))
    return options


def main() -> None:
    options = parse_options()
    servers.isolate_environment()
    # The server knows no checksums but MD5.
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", AWS_REQUEST_CHECKSUM_CALCULATION="WHEN_REQUIRED")
    s3 = Server()
    os.environ["AWS_ENDPOINT_URL"] = s3.endpoint
    with tempfile.TemporaryDirectory() as folder:
        spark = Spark(Path(folder), s3.endpoint)
        print("Spark's start-up, not in its rows: {:.1f} CPU s, {:.1f} s, {:.0f} MiB".format(*spark.start_up))
        results: dict[tuple[str, int], Results] = {}
        try:
            # One by one, so that a late failure leaves the earlier targets to print.
            results.update(Benchmark(options, Path(folder), spark, s3).run())
        finally:
            report.print_targets(results, options.scale)
            spark.session.stop()


main()
