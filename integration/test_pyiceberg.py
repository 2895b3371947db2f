"""PyIceberg writes the tables, on the SQL and Glue catalogs. It, PyArrow and DuckDB judge the result."""

import datetime as dt
import os
import uuid
from decimal import Decimal

import boto3
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.schema import Schema
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import (
    DecimalType,
    DoubleType,
    FixedType,
    ListType,
    LongType,
    NestedField,
    StringType,
    TimeType,
    UUIDType,
)

from harness import Sinter, data_file
from servers import BUCKET, REGION

SCHEMA = Schema(
    NestedField(1, "id", LongType(), required=True),
    NestedField(2, "u", UUIDType()),
    NestedField(3, "t", TimeType()),
    NestedField(4, "fx", FixedType(3)),
    NestedField(5, "price", DecimalType(9, 2)),
    NestedField(6, "x", DoubleType()),
    NestedField(7, "k", StringType()),
    NestedField(8, "tags", ListType(9, StringType(), element_required=True)),
)
FILTERS = ["id >= 590 AND id < 610", "k = 'key-77'", "price < -4.90", "x IS NAN", "k IS NULL", "t < '00:00:01'"]


def batch(table, start, end):
    rows = [
        {
            "id": i,
            "u": uuid.UUID(int=(i % 2) << 127 | 5).bytes,
            "t": dt.time(i % 24),
            "fx": bytes([i % 2 * 255, 0, 1]),
            "price": Decimal(i % 1000 - 500) / 100,
            "x": float("nan") if i % 500 == 3 else i / 3,
            "k": None if i % 100 == 0 else f"key-{i}",
            "tags": [str(i)] * (i % 3),
        }
        for i in range(start, end)
    ]
    return pa.Table.from_pylist(rows, schema=table.schema().as_arrow())


def answers(table):
    table.refresh()
    return {f: str(table.scan(row_filter=f).to_arrow().sort_by("id").to_pylist()) for f in ["id >= 0", *FILTERS]}


def paths(table):
    return [task.file.file_path.removeprefix("file://") for task in table.refresh().scan().plan_files()]


@pytest.fixture
def local(tmp_path):
    """A SQL catalog whose warehouse has a name that URL encoding would change."""
    uri = f"sqlite:///{tmp_path}/catalog.db"
    catalog = load_catalog("default", uri=uri, warehouse=f"file://{tmp_path}/my lake+é")
    catalog.create_namespace("db")
    return catalog, Sinter(uri, tmp_path / "state.db")


@pytest.mark.parametrize("version", ["1", "2"])
def test_splicing_and_reencoding_in_one_file(local, version):
    catalog, sinter = local
    table = catalog.create_table("db.t", SCHEMA, properties={"format-version": version})
    for start, end in [(0, 300), (300, 600), (600, 900), (900, 60_900), (60_900, 61_000)]:
        table.append(batch(table, start, end))
    before, inputs = answers(table), paths(table)

    sinter.compact("db.t")

    assert answers(table) == before
    [output] = paths(table)
    assert output.startswith(table.location().removeprefix("file://") + "/data/")
    assert table.metadata_location.startswith(table.location() + "/metadata/")
    metadata = pq.ParquetFile(output, page_checksum_verification=True)
    assert metadata.read().num_rows == 61_000
    spliced, reencoded = (metadata.metadata.row_group(g) for g in range(2))
    assert (spliced.num_rows, reencoded.num_rows) == (60_000, 1000)
    assert reencoded.column(0).has_column_index and reencoded.column(0).has_offset_index
    # Loaded whole: PyArrow's own bounds ignore NaN, and make DuckDB skip rows of the inputs.
    duckdb.execute("CREATE OR REPLACE TABLE inputs AS FROM read_parquet(?)", [inputs])
    for where in [
        "true",
        "x > 20000",
        "isnan(x)",
        "k IS NULL",
        "price = -0.01",
        "u > '80000000-0000-0000-0000-000000000000'",
    ]:
        found, expected = (
            duckdb.execute(f"SELECT CAST(r AS VARCHAR) FROM {source} AS r WHERE {where} ORDER BY id").fetchall()
            for source in (f"read_parquet('{output}')", "inputs")
        )
        assert found == expected != [], where
    table.append(batch(table, 70_000, 70_001))


@pytest.mark.parametrize(
    "column, transform", [("fx", IdentityTransform()), ("t", IdentityTransform()), ("u", BucketTransform(4))]
)
def test_partitions_on_types_that_spark_lacks(local, column, transform):
    catalog, sinter = local
    table = catalog.create_table("db.t", SCHEMA)
    with table.update_spec() as update:
        update.add_field(column, transform)
    for start in (0, 600):
        table.append(batch(table, start, start + 600))
    before, files = answers(table), len(paths(table))

    sinter.compact("db.t", "min-input-files=2")

    assert answers(table) == before
    assert len(paths(table)) == files / 2


@pytest.mark.parametrize("codec", ["lz4", "brotli"])
def test_bloom_filters_hold_every_value_across_a_dictionary_fallback(local, codec):
    catalog, sinter = local
    table = catalog.create_table("db.t", pa.schema([("k", pa.string()), ("n", pa.int32())]))
    keys = [f"key-{i % 10}" for i in range(1000)] + [f"key-{i}" for i in range(10, 4010)]
    for start in range(0, 5000, 1000):
        table.append(pa.table({"k": keys[start : start + 1000], "n": pa.array(range(start, start + 1000), pa.int32())}))
    settings = {"compression-codec": codec, "page-row-limit": "500", "dict-size-bytes": "4096"}
    settings |= {f"bloom-filter-enabled.column.{name}": "true" for name in "kn"}
    table.transaction().set_properties({f"write.parquet.{k}": v for k, v in settings.items()}).commit_transaction()

    sinter.compact("db.t")

    [output] = paths(table)
    assert pq.read_table(output)["k"].to_pylist() == keys
    assert {"PLAIN", "RLE_DICTIONARY"} <= set(pq.read_metadata(output).row_group(0).column(0).encodings)

    def excluded(column, value):
        probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?)"
        return duckdb.execute(probe, [output, column, value]).fetchone()[0]

    assert not any(excluded("k", key) for key in keys[::25]) and not any(excluded("n", n) for n in range(0, 5000, 25))
    assert sum(excluded("k", f"absent-{i}") for i in range(200)) > 190


def test_files_of_other_writers_and_encodings(local, tmp_path):
    """Version 2 pages, delta and split encodings, and DuckDB's nullable columns and legacy dictionaries."""
    catalog, sinter = local
    table = catalog.create_table("db.t", SCHEMA)
    for start in range(0, 1500, 300):
        table.append(batch(table, start, start + 300))
    delta = {"id": "DELTA_BINARY_PACKED", "k": "DELTA_BYTE_ARRAY", "fx": "DELTA_BYTE_ARRAY", "x": "BYTE_STREAM_SPLIT"}
    styles = [
        {"data_page_version": "2.0", "data_page_size": 200, "write_batch_size": 7},
        {"use_dictionary": False, "column_encoding": delta, "compression": "gzip"},
        {"use_dictionary": False, "column_encoding": {"k": "DELTA_LENGTH_BYTE_ARRAY"}, "row_group_size": 33},
        {"version": "1.0", "compression": "none", "write_statistics": False},
    ]
    files = []
    for n, path in enumerate(paths(table)):
        files.append(str(tmp_path / f"{n}.parquet"))
        if n < len(styles):
            pq.write_table(pq.read_table(path), files[-1], **styles[n])
        else:
            ids = "{id: 1, u: 2, t: 3, price: 5, x: 6, k: 7, tags: {__duckdb_field_id: 8, element: 9}}"
            duckdb.execute(f"COPY (SELECT * EXCLUDE (fx) FROM '{path}') TO '{files[-1]}' (FIELD_IDS {ids})")
    table.delete()
    with table.transaction() as tx, tx.update_snapshot().fast_append() as append:
        for path in files:
            append.append_data_file(data_file(f"file://{path}", pq.read_metadata(path).num_rows, os.path.getsize(path)))
    before = answers(table)

    assert sinter.compact("db.t")["before"]["files"] == 5

    assert answers(table) == before


def test_imported_files_are_read_through_their_name_mapping(local, tmp_path):
    catalog, sinter = local
    table = catalog.create_table("db.t", pa.schema([("id", pa.int64()), ("at", pa.timestamp("us"))]))
    for n in range(5):
        pq.write_table(pa.table({"at": pa.array([n - 2], pa.timestamp("ms")), "id": [n]}), tmp_path / f"{n}.parquet")
    table.add_files([f"file://{tmp_path}/{n}.parquet" for n in range(5)])
    with table.update_schema() as update:
        update.rename_column("at", "renamed")
    before = table.scan().to_arrow().sort_by("id").to_pylist()

    assert "WARNING" not in sinter.run("compact", "db.t").stderr

    assert table.refresh().scan().to_arrow().sort_by("id").to_pylist() == before and len(paths(table)) == 1


def test_glue_with_policy_from_database_properties(moto, storage, tmp_path):
    properties = {"glue.endpoint": moto, "glue.region": REGION, **storage}
    catalog = load_catalog("glue", type="glue", warehouse=f"s3://{BUCKET}/glue", **properties)
    catalog.create_namespace("sales", {"smart-optimizer.written.enable": "Enabled"})
    table = catalog.create_table("sales.orders", SCHEMA, properties={"write.merge.mode": "merge-on-read"})
    for start in range(0, 1500, 300):
        table.append(batch(table, start, start + 300))
    glue = boto3.client("glue", endpoint_url=moto)
    glue.create_table(DatabaseName="sales", TableInput={"Name": "hive"})
    before = answers(table)
    sinter = Sinter("glue", tmp_path / "state.db", tuple(f"--catalog-prop={k}={v}" for k, v in properties.items()))

    [result] = [r for r in sinter.json("run", "Sales")["tables"] if r["task"] == "compact"]

    assert (result["table"], result["after"]["files"]) == ("sales.orders", 1)
    assert answers(table) == before and len(paths(table)) == 1
