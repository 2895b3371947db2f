"""A table on local disk that can be put back as it was, and what DuckDB finds in it."""

import shutil
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.manifest import ManifestContent
from pyiceberg.table import StaticTable

NAME = "bench.orders"
TARGET_BYTES = 128 << 20
T = TypeVar("T")


@dataclass
class Table:
    folder: Path

    @property
    def catalog(self) -> str:
        return f"sqlite:///{self.folder}/catalog.db"

    @property
    def warehouse(self) -> str:
        return f"file://{self.folder}/warehouse"

    def pointer(self, new: str | None = None) -> str:
        """Returns the catalog's metadata location, after changing it if asked."""
        with closing(sqlite3.connect(self.folder / "catalog.db")) as db, db:
            db.execute("UPDATE iceberg_tables SET metadata_location = coalesce(?, metadata_location)", [new])
            return db.execute("SELECT metadata_location FROM iceberg_tables").fetchone()[0]

    def save(self) -> None:
        self.copy(self.folder, self.folder.with_suffix(".saved"))

    def restore(self) -> None:
        shutil.rmtree(self.folder)
        self.copy(self.folder.with_suffix(".saved"), self.folder)

    def remove(self) -> None:
        shutil.rmtree(self.folder)
        shutil.rmtree(self.folder.with_suffix(".saved"))

    def warm(self) -> None:
        """Reads every file and writes as much, so that the first program does not pay for filling the page cache."""
        scratch = self.folder.with_suffix(".tar")
        subprocess.run(["tar", "-cf", scratch, "-C", self.folder, "."], check=True)
        scratch.unlink()

    def forget_state(self) -> None:
        """Removes what sinter has kept beside the table."""
        subprocess.run(["rm", "-rf", *self.folder.glob("state.db*")], check=True)

    @staticmethod
    def copy(source: Path, to: Path) -> None:
        """Files of a table never change, so links serve. The catalog's file does."""
        subprocess.run(["cp", "-al", source, to], check=True)
        (to / "catalog.db").unlink()
        shutil.copy(source / "catalog.db", to)

    def data_files(self) -> dict[str, int]:
        """Locations and sizes. They come from the manifests, because PyIceberg plans no scan with equality deletes."""
        table = self.load()
        manifests = [m for m in table.current_snapshot().manifests(table.io) if m.content == ManifestContent.DATA]
        entries = (entry for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io))
        return {entry.data_file.file_path: entry.data_file.file_size_in_bytes for entry in entries}

    def load(self) -> StaticTable:
        return StaticTable.from_metadata(self.pointer())

    def on_disk(self, location: str) -> str:
        return "/" + location.removeprefix("file:").lstrip("/")

    def measure(self, run: Callable[[], T]) -> tuple[T, int]:
        """Also returns the storage requests, where they can be counted."""
        return run(), 0

    def stored(self) -> set[str]:
        """Every stored file but the metadata versions, of which each program writes its own."""
        return {f.name for f in (self.folder / "warehouse").rglob("*") if f.suffix in (".avro", ".parquet")}


def fingerprint(files: list[str], where: str = "true") -> tuple[int, int]:
    """Identifies a multiset of rows by every value."""
    query = f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM read_parquet(?, hive_partitioning = false) WHERE {where}"
    # The default connection would keep every file that it has read in memory.
    with duckdb.connect(config={"enable_external_file_cache": False}) as db:
        return db.execute(query, [files]).fetchone()


def is_sorted(files: list[str], key: str) -> bool:
    """Whether each file is in ascending order, and no two overlap. The key has no nulls."""
    columns = [pq.ParquetFile(file).read([key])[key] for file in files]
    columns.sort(key=lambda column: (column[0].as_py(), column[-1].as_py()))
    keys = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
    return pc.all(pc.less_equal(keys[:-1], keys[1:])).as_py()


def query_seconds(files: list[str]) -> float:
    """The median time of a query on one thread that decodes every column, repeated for half a second."""
    with duckdb.connect(config={"threads": 1, "enable_external_file_cache": False}) as db:
        times: list[float] = []
        while sum(times) < 0.5:
            began = time.perf_counter()
            db.execute("SELECT count(COLUMNS(*)), max(COLUMNS(*)) FROM read_parquet(?) WHERE random() < 2", [files])
            times.append(time.perf_counter() - began)
    return statistics.median(times)
