"""Prints one Markdown row for each program on each workload, and fails if any result is wrong."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import servers
from peers.comparison import Comparison, Sample
from peers.programs import Spark, UnfinishedError
from peers.s3 import S3Table, Server
from peers.table import Table
from peers.workloads import WORKLOADS

HEADER = """| Workload | Program | CPU s | Times sinter's | Wall s | MiB | Requests | MB out | Query s |
|---|---|--:|--:|--:|--:|--:|--:|--:|"""
# A program that takes longer runs once.
REPEAT_SECONDS = 60


@contextmanager
def generated(name: str, scale: int, spark: Spark, s3: Server) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        workload, place = WORKLOADS[name], Path(folder) / "table"
        table = S3Table(place, s3) if workload.on_s3 else Table(place)
        table.folder.mkdir()
        s3.keep_only(set())
        workload.generate(table, scale, spark)
        table.save()
        yield Comparison(workload, table)


def compare(name: str, scale: int, runs: int, spark: Spark, s3: Server, left_out: dict[str, str]) -> dict[str, str]:
    """Takes and returns, for each program that has no figures, the reason."""
    if name not in spark.warm_for and "Spark" not in left_out:
        with generated(name, 1, spark, s3) as warm_up, suppress(UnfinishedError):
            warm_up.programs(spark)["Spark"]()
        spark.warm_for.add(name)
    with generated(name, scale, spark, s3) as comparison:
        sides, failures = comparison.programs(spark), dict(left_out)
        samples: dict[str, list[Sample]] = {program: [] for program in sides}
        # The programs take turns, so that a slow minute of the machine falls on all of them.
        for program in list(sides) * runs:
            if program in failures or any(s.wall > REPEAT_SECONDS for s in samples[program]):
                continue
            try:
                samples[program].append(comparison.sample(program, sides[program]))
            except UnfinishedError as failure:
                if program.startswith("sinter"):
                    raise
                failures[program] = "Did not finish: " + " ".join(str(failure).split())[-150:]
        report(f"{name}: {comparison.size}", samples, failures)
    return failures


def report(label: str, samples: dict[str, list[Sample]], failures: dict[str, str]) -> None:
    ours = 0.0
    for program, runs in samples.items():
        if program in failures:
            cells = [failures[program], *[""] * 6]
        else:
            cpu, *rest = map(statistics.median, zip(*runs, strict=True))
            ours, formats = ours or cpu, [".2f", ",.0f", ",.0f", ",.1f", ".2f"]
            cells = [f"{cpu:.2f}", f"{cpu / ours:.1f}"]
            cells += [format(figure, how) if figure else "" for figure, how in zip(rest, formats, strict=True)]
        print("|", " | ".join([label, program, *cells]), "|", flush=True)
        label = ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="peers")
    parser.add_argument("--workload", action="append", choices=WORKLOADS)
    parser.add_argument("--without", action="append", default=[], choices=["Spark", "iceberg-go", "DuckDB"])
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
        left_out = {name: dict.fromkeys(options.without, "Not run") for name in WORKLOADS}
        for scale in sorted(options.scale or [1, 10]):
            for name in options.workload or WORKLOADS:
                runs = options.runs if scale == 1 else options.large_runs
                for program in compare(name, scale, runs, spark, s3, left_out[name]):
                    left_out[name].setdefault(program, "Did not finish a smaller size")
        spark.session.stop()


main()
