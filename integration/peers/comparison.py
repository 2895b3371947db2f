"""One table, the programs that maintain it, and the checks of what they made."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from peers import programs
from peers.generators import Generate
from peers.programs import Cost, Spark
from peers.table import Table, fingerprint, is_sorted, query_seconds
from peers.workloads import ONE_CORE, PLAIN_COPY, REENCODING, REENCODING_ONE_CORE, Workload

DUCKDB_ONE_THREAD = "DuckDB, one thread"
# A seed gives the same rows on S3 as on disk, which saves downloading the inputs.
FINGERPRINTS: dict[tuple[Generate, int, str], tuple[int, int]] = {}


class Sample(NamedTuple):
    """One run. What does not apply to it is 0."""

    cpu: float
    wall: float
    mib: float
    requests: int
    megabytes: float
    query: float


def engine(program: str) -> str:
    return program.partition(",")[0]


class Comparison:
    def __init__(self, workload: Workload, table: Table, scale: int) -> None:
        self.workload, self.table, self.scale, self.out = workload, table, scale, table.folder / "out"
        self.checked: set[str] = set()
        if workload.rewrites:
            self.inputs = table.data_files()
            self.size = f"{len(self.inputs):,} files, {sum(self.inputs.values()) / 1e6:,.0f} MB"
        else:
            self.before, self.kept = table.stored(), set()
            self.size = f"{len(self.before):,} files"

    def programs(self, spark: Spark, limit: float) -> dict[str, Callable[[], Cost]]:
        """In the order of their rows. The limit is the peers', in seconds."""
        w, table = self.workload, self.table
        sinter = partial(programs.sinter, table, *w.sinter)
        reencode = partial(programs.sinter, table, "compact", "--strategy=binpack", "--option=rewrite-all=true")

        def duckdb(threads: int) -> Cost:
            return programs.duckdb_copy(self.input_paths(), w.where, w.sort_key, self.out, threads, limit)

        known = {
            "sinter": sinter,
            ONE_CORE: partial(sinter, cores="0"),
            REENCODING: reencode,
            REENCODING_ONE_CORE: partial(reencode, cores="0"),
            "Spark": partial(spark.run, table, w.spark, limit),
            "iceberg-go": partial(programs.iceberg_go, table, limit),
            "DuckDB": partial(duckdb, os.cpu_count()),
            DUCKDB_ONE_THREAD: partial(duckdb, 1),
            PLAIN_COPY: lambda: programs.plain_copy(self.input_paths(), self.out),
        }
        return {name: run for name, run in known.items() if name in ("sinter", *w.extras) or engine(name) in w.peers}

    def input_paths(self) -> list[str]:
        return [self.table.on_disk(location) for location in self.inputs]

    def discard(self, run: Callable[[], Cost]) -> None:
        self.table.restore()
        run()

    def sample(self, program: str, run: Callable[[], Cost], time_query: bool) -> Sample:
        self.table.restore()
        os.sync()  # or this run would wait for the last one's writes
        cost, requests = self.table.measure(run)
        if not self.workload.rewrites:
            self.check_files_left(program)
        if not self.workload.rewrites or program == PLAIN_COPY:
            return Sample(*cost, requests, 0, 0)
        files = self.outputs(program)
        if program not in self.checked:
            self.check_rows(program, files)
            self.checked.add(program)
        megabytes = sum(map(os.path.getsize, files)) / 1e6
        return Sample(*cost, requests, megabytes, query_seconds(files) if time_query else 0)

    def outputs(self, program: str) -> list[str]:
        if engine(program) == "DuckDB":
            return [str(file) for file in self.out.iterdir()]
        locations = self.table.data_files()
        assert not locations.keys() & self.inputs.keys(), f"{program} left some files as they were"
        return [self.table.on_disk(location) for location in locations]

    def check_files_left(self, program: str) -> None:
        left = self.table.stored()
        self.kept = self.kept or left
        assert left == self.kept and left < self.before, f"{program} left other files than sinter"

    def check_rows(self, program: str, files: list[str]) -> None:
        w = self.workload
        rows = (w.generate, self.scale, w.where)
        if rows not in FINGERPRINTS:
            FINGERPRINTS[rows] = fingerprint(self.input_paths(), w.where)
        assert fingerprint(files) == FINGERPRINTS[rows], f"{program} changed the rows"
        if w.sort_key and program != REENCODING:
            assert is_sorted(files, w.sort_key), f"{program} did not sort the rows"
