"""The seeded tables, and what each program is asked to do to them."""

import itertools
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import schema_to_pyarrow

from peers.programs import BENCH, Spark
from peers.table import NAME, TARGET_BYTES, Table

Generate = Callable[[Table, int, Spark], None]


def orders(shape: str) -> Generate:
    """Twelve mixed columns, written by iceberg-go."""

    def generate(table: Table, scale: int, _: Spark) -> None:
        subprocess.run([BENCH, "generate", table.folder, shape, str(scale), table.warehouse], check=True)

    return generate


def write(table: Table, batches: Iterable[pa.Table]) -> None:
    """Makes one file of each batch, as PyArrow writes it."""
    first = next(batches := iter(batches))
    catalog = load_catalog("default", uri=table.catalog, warehouse=table.warehouse)
    catalog.create_namespace("bench")
    properties = {"write.parquet.compression-codec": "zstd", "write.target-file-size-bytes": str(TARGET_BYTES)}
    created = catalog.create_table(NAME, first.schema, properties=properties)
    schema, data, paths = schema_to_pyarrow(created.schema()), Path(created.location()[7:]) / "data", []
    data.mkdir()
    for i, batch in enumerate(itertools.chain([first], batches)):
        pq.write_table(batch.cast(schema), data / f"{i}.parquet", compression="zstd", store_decimal_as_integer=True)
        paths.append(f"file://{data}/{i}.parquet")
    created.add_files(paths, check_duplicate_files=False)


def wide(table: Table, scale: int, _: Spark) -> None:
    kinds = [
        "(hash(id, {0}) % 1000000)::BIGINT",
        "(hash(id, {0}) % 50)::INT",
        "(hash(id, {0}) % 100000) / 100.0",
        "'code-' || hash(id, {0}) % 200",
        "CASE WHEN hash(id, {0}) % 10 = 0 THEN md5((id + {0})::TEXT) END",
    ]
    columns = ", ".join(f"{kinds[i % len(kinds)].format(i)} AS c{i}" for i in range(199))
    query = f"SELECT id, {columns} FROM range(?, ?) t(id)"
    blocks = (duckdb.execute(query, [i, i + 20_000]).to_arrow_table() for i in range(0, 200_000 * scale, 20_000))
    write(table, (block.slice(i, 1000) for block in blocks for i in range(0, len(block), 1000)))


def lineitem(table: Table, scale: int, _: Spark) -> None:
    """TPC-H at a scale factor of 0.5, in files too small to splice."""
    command = [Path(sys.executable).with_name("tpchgen-cli"), "parquet", "-s", str(scale / 2), "--tables", "lineitem"]
    subprocess.run([*command, "--output-dir", table.folder], check=True, capture_output=True)
    source = table.folder / "lineitem.parquet"
    write(table, (pa.table(batch) for batch in pq.ParquetFile(source).iter_batches(20_000)))
    source.unlink()


def position_deletes(table: Table, scale: int, spark: Spark) -> None:
    orders("small")(table, scale, spark)
    spark.open(table)
    spark.session.sql(f"ALTER TABLE {NAME} SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")
    for part in range(5):
        spark.session.sql(f"DELETE FROM {NAME} WHERE id % 50 = {10 * part}")
    spark.close(table)


def equality_deletes(table: Table, scale: int, spark: Spark) -> None:
    orders("small")(table, scale, spark)
    spark.open(table)
    java, rows = spark.java(), spark.session.table(NAME).count()
    schema = pa.schema([pa.field("id", pa.int64(), False, {"PARQUET:field_id": "1"})])
    key = spark.session.sparkContext._gateway.new_array(spark.session._jvm.int, 1)
    key[0] = 1
    for part in range(5):
        path, ids = Path(java.location()[7:]) / f"data/keys-{part}.parquet", range(10 * part, rows, 50)
        pq.write_table(pa.table([pa.array(ids)], schema=schema), path, compression="zstd")
        file = spark.iceberg.FileMetadata.deleteFileBuilder(java.spec()).ofEqualityDeletes(key)
        file = file.withPath(f"file://{path}").withRecordCount(len(ids)).withFileSizeInBytes(path.stat().st_size)
        java.newRowDelta().addDeletes(file.build()).commit()
    spark.close(table)


def history(table: Table, scale: int, _: Spark) -> None:
    command = [BENCH, "generate-neglected", table.folder, str(2000 * scale)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


@dataclass
class Workload:
    generate: Generate
    sinter: tuple[str, ...] = ("compact",)
    spark: str = f"CALL system.rewrite_data_files(table => '{NAME}')"
    # Which of the rows in the data files are live, and their order afterwards.
    where: str = "true"
    order: str = ""
    rewrites: bool = True
    iceberg_go: bool = True
    on_s3: bool = False


LIVE = "id % 10 <> 0"
WORKLOADS = {
    "tiny": Workload(orders("tiny")),
    "medium": Workload(orders("medium")),
    "wide": Workload(wide),
    "lineitem": Workload(lineitem),
    "position-deletes": Workload(position_deletes, where=LIVE),
    "equality-deletes": Workload(equality_deletes, where=LIVE),
    "sort": Workload(
        orders("small"),
        ("compact", "--strategy=sort", "--sort-order=customer"),
        f"CALL system.rewrite_data_files(table => '{NAME}', strategy => 'sort', sort_order => 'customer')",
        order="ORDER BY customer",
        iceberg_go=False,
    ),
    "expiry": Workload(
        history,
        ("expire", "--retain-last=5", "--yes"),
        f"CALL system.expire_snapshots(table => '{NAME}', retain_last => 5)",
        rewrites=False,
    ),
    "orphans": Workload(
        history, ("orphans", "--yes"), f"CALL system.remove_orphan_files(table => '{NAME}')", rewrites=False
    ),
    "tiny-s3": Workload(orders("tiny"), on_s3=True),
    "medium-s3": Workload(orders("medium"), on_s3=True),
}
