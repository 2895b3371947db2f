"""Drives the sinter command and Spark."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyspark.sql import Row, SparkSession

from servers import ROOT

ENABLED = {
    "smart-optimizer.written.enable": "enable",
    "smart-optimizer.written.advance.cow-compact-enable": "enable",
    "sinter.compact.min-interval-min": "0",
}


@dataclass
class Sinter:
    catalog: str
    state: str | Path
    flags: tuple[str, ...] = ()

    def command(self, *arguments: str) -> list[str | Path]:
        return [ROOT / "bin/sinter", "--catalog", self.catalog, "--state", self.state, *self.flags, *arguments]

    def run(self, *arguments: str, exit_code: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=300)
        assert done.returncode == exit_code, done.stdout + done.stderr
        return done

    def json(self, *arguments: str, exit_code: int = 0) -> dict[str, Any]:
        return json.loads(self.run("--json", *arguments, exit_code=exit_code).stdout)

    def compact(self, table: str, *options: str) -> dict[str, Any]:
        """Compacts a table, which must commit something and leave a second run nothing to do."""
        flags = [part for option in options for part in ("--option", option)]
        result = self.json("compact", table, *flags)
        assert result["status"] == "succeeded" and result["snapshots"] and not result["notes"], result
        if "rewrite-all=true" not in options:
            assert self.json("compact", table, *flags)["status"] == "skipped"
        return result


@dataclass
class SparkTable:
    spark: SparkSession
    name: str

    def sql(self, statement: str) -> list[Row]:
        """Runs a statement in which {t} stands for the table."""
        return self.spark.sql(statement.replace("{t}", self.name)).collect()

    def create(self, columns: str, partitioning: str = "", properties: dict[str, str] | None = None) -> None:
        pairs = ", ".join(f"'{key}'='{value}'" for key, value in {"format-version": "2", **(properties or {})}.items())
        partitioned = f"PARTITIONED BY ({partitioning})" if partitioning else ""
        self.sql(f"CREATE TABLE {{t}} ({columns}) USING iceberg {partitioned} TBLPROPERTIES ({pairs})")

    def append(self, select: str, start: int, end: int, files: int = 1) -> None:
        """Commits the rows that select makes from a range of id, in this many files for each partition."""
        self.sql(f"INSERT INTO {{t}} SELECT {select} FROM range({start}, {end}, 1, {files})")

    def rows(self, where: str = "true") -> list[str]:
        """Spark renders each row, so that NaN, -0.0 and times outside Python's range compare exactly."""
        return sorted(row[0] for row in self.sql(f"SELECT CAST(struct(*) AS STRING) FROM {{t}} WHERE {where}"))

    def answers(self, filters: Iterable[str]) -> dict[str, list[str]]:
        return {where: self.rows(where) for where in ["true", *filters]}

    def files(self) -> list[Row]:
        return self.sql("SELECT * FROM {t}.data_files")

    def operations(self) -> list[str]:
        return [row.operation for row in self.sql("SELECT operation FROM {t}.snapshots ORDER BY committed_at")]


def data_file(location: str, rows: int, size: int) -> DataFile:
    """The manifest entry, without metrics, of a file written by hand for an unpartitioned table."""
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=location,
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=rows,
        file_size_in_bytes=size,
    )
    file.spec_id = 0
    return file
