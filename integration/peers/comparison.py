"""One table, the programs that maintain it, and the checks of what they made."""

import os
from collections.abc import Callable
from typing import NamedTuple

from peers import programs
from peers.programs import Cost, Spark
from peers.table import Table, fingerprint, query_seconds
from peers.workloads import WORKLOADS, Workload


class Sample(NamedTuple):
    """One run. What does not apply to it is 0."""

    cpu: float
    wall: float
    mib: float
    requests: int
    megabytes: float
    query: float


class Comparison:
    def __init__(self, workload: Workload, table: Table) -> None:
        self.workload, self.table, self.out = workload, table, table.folder / "out"
        self.before = table.stored()
        self.inputs = [str(f) for f in table.data_files()] if workload.rewrites else []
        self.expected = fingerprint(self.inputs, workload.where) if workload.rewrites else None
        self.size = f"{len(self.before):,} files"
        if workload.rewrites:
            self.size = f"{len(self.inputs):,} files, {megabytes(self.inputs):,.0f} MB"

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

    def sample(self, program: str, run: Callable[[], Cost]) -> Sample:
        self.table.restore()
        os.sync()  # or this run would wait for the last one's writes
        cost, requests = self.table.measure(run)
        files = self.check(program)
        return Sample(*cost, requests, megabytes(files), query_seconds(files) if files else 0)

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


def megabytes(files: list[str]) -> float:
    return sum(map(os.path.getsize, files)) / 1e6
