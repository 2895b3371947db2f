"""Spark writes the tables, and judges what sinter made of them."""

import io
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog import load_catalog

from columns import DEFINITION, FILTERS, VALUES
from harness import NO_SHUFFLE, data_file
from servers import BUCKET


def footer(s3, path):
    data = s3.get_object(Bucket=BUCKET, Key=path.split("/", 3)[3])["Body"].read()
    return pq.ParquetFile(io.BytesIO(data)).metadata


def group_rows(metadata):
    return sorted(metadata.row_group(g).num_rows for g in range(metadata.num_row_groups))


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.parametrize("large_files", [0, 2], ids=["reencoded", "spliced"])
def test_every_type_and_its_metrics_match_sparks_own_rewrite(table, sinter, s3, version, large_files):
    table.create(DEFINITION, properties={"format-version": version, "write.parquet.page-row-limit": "700"})
    table.append(VALUES, 0, 3000, files=6)
    if large_files:
        table.append(VALUES, 3000, 3000 + 50_000 * large_files, files=large_files)
    before = table.answers(FILTERS)
    assert all(before.values())

    sinter.compact(table.name)

    assert table.answers(FILTERS) == before
    assert group_rows(footer(s3, table.files()[0].file_path)) == [3000] + [50_000] * large_files
    as_metrics = "SELECT value_counts, null_value_counts, nan_value_counts, lower_bounds, upper_bounds FROM {t}.files"
    [ours] = table.sql(as_metrics)
    table.sql("CALL system.rewrite_data_files(table => '{t}', options => map('rewrite-all', 'true'))")
    assert [ours] == table.sql(as_metrics)


@pytest.mark.parametrize(
    "partitioning",
    [
        "flag, bucket(2, s), years(day), truncate(100000, i)",
        "days(at), hours(ntz), truncate(2, s), truncate(2, b)",
        "`odd name.1`, never",
        "truncate(1000, d9), months(at)",
    ],
)
def test_partition_transforms(table, sinter, partitioning):
    table.create(DEFINITION, partitioning)
    for commit in range(2):
        table.append(VALUES, commit * 500, commit * 500 + 500)
    folders = {file.file_path.rsplit("/", 1)[0] for file in table.files()}
    before = table.answers([*FILTERS[1:7], "`odd name.1` = 'k3'"])

    sinter.compact(table.name, "min-input-files=2")

    assert table.answers(before) == before
    assert sorted(file.file_path.rsplit("/", 1)[0] for file in table.files()) == sorted(folders)


def test_identity_partitions_of_every_type_and_their_survivors(table, sinter):
    values = {
        "f": ("FLOAT", "IF(id % 2 = 0, float('NaN'), float(-0.5))"),
        "d9": ("DECIMAL(9,2)", "-1.25"),
        "day": ("DATE", "DATE '1969-12-31'"),
        "at": ("TIMESTAMP", "TIMESTAMP '1969-12-31 23:59:59.999999'"),
        "ntz": ("TIMESTAMP_NTZ", "TIMESTAMP_NTZ '2026-01-01 01:02:03'"),
        "s": ("STRING", "IF(id % 2 = 0, 'a/b c+%é', '')"),
        "b": ("BINARY", "X'00ff'"),
        "n": ("INT", "IF(id % 2 = 0, NULL, 7)"),
    }
    table.create("id BIGINT, " + ", ".join(f"{n} {kind}" for n, (kind, _) in values.items()), ", ".join(values))
    select = "id, " + ", ".join(value for _, value in values.values())
    for commit in range(2):
        table.append(select, commit * 10, commit * 10 + 10)
    table.sql("ALTER TABLE {t} ALTER COLUMN n TYPE BIGINT")
    table.sql("ALTER TABLE {t} ALTER COLUMN f TYPE DOUBLE")
    table.sql("ALTER TABLE {t} ALTER COLUMN d9 TYPE DECIMAL(20,2)")
    before = table.answers(["isnan(f)", "n = 7", "n IS NULL", "s = ''", "d9 = -1.25 AND b = X'00ff'"])

    for where, files in [("n = 7", 3), ("n IS NULL", 2)]:
        sinter.run("compact", table.name, "--where", where, "--option", "min-input-files=2")
        assert len(table.files()) == files
        assert table.answers(before) == before


@pytest.mark.parametrize("codec", ["gzip", "snappy", "uncompressed", "zstd"])
def test_write_properties_are_honoured(table, sinter, s3, codec):
    table.create("id BIGINT, k STRING, secret STRING", "bucket(1, id)", NO_SHUFFLE)
    table.append("id, md5(string(id)), 'x'", 0, 60_000, files=6)
    properties = {
        "write.parquet.compression-codec": codec,
        "write.parquet.row-group-size-bytes": "400000",
        "write.parquet.bloom-filter-enabled.column.k": "true",
        "write.metadata.metrics.default": "full",
        "write.metadata.metrics.column.secret": "none",
        "write.object-storage.enabled": "true",
        "write.data.path": f"s3://{BUCKET}/elsewhere",
        "write.metadata.path": f"s3://{BUCKET}/elsewhere/meta-{codec}",
        "write.metadata.compression-codec": "gzip",
    }
    table.alter(properties)
    before = table.answers(["k IN (md5('0'), md5('31234'), md5('59999'))"])

    sinter.compact(table.name)

    assert table.answers(before) == before
    [file] = table.files()
    metadata = footer(s3, file.file_path)
    assert metadata.row_group(0).column(1).compression == codec.upper()
    sizes = [b - a for a, b in zip(file.split_offsets, file.split_offsets[1:], strict=False)]
    assert len(sizes) >= 2 and all(300_000 < size < 500_000 for size in sizes), sizes
    assert len(file.upper_bounds[2]) == 32 and 3 not in file.value_counts
    [manifests] = table.sql("SELECT collect_set(path) FROM {t}.manifests")[0]
    assert all(f"/elsewhere/meta-{codec}/" in path for path in manifests)

    # Spark's own location provider says where a file of that name belongs.
    provider = table.java().locationProvider()
    assert provider.newDataLocation("/".join(file.file_path.split("/")[-2:])) == file.file_path


def test_an_oversized_file_is_split_evenly(table, sinter):
    table.create("id BIGINT, k STRING, tags ARRAY<STRING>")
    table.append("id, sha2(string(id), 256), array(string(id), 'x')", 0, 150_000)
    before = table.answers(["id = 149999"])

    sinter.compact(table.name, "target-file-size-bytes=1MB")

    assert table.answers(before) == before
    sizes = [file.file_size_in_bytes / 2**20 for file in table.files()]
    assert len(sizes) >= 5 and all(0.75 < size < 1.3 for size in sizes), sizes


def test_older_specs_keep_their_partitions_and_history_stays_readable(table, sinter):
    table.create("id BIGINT, p INT", "p", {"format-version": "1", **NO_SHUFFLE})
    table.append("id, int(id % 2)", 0, 100, files=5)
    table.sql("ALTER TABLE {t} CREATE TAG early")
    table.sql("ALTER TABLE {t} DROP PARTITION FIELD p")
    table.sql("ALTER TABLE {t} SET TBLPROPERTIES ('format-version'='2')")
    table.append("id, int(id % 2)", 100, 200, files=5)
    before = table.answers(["p = 1"])

    sinter.compact(table.name)

    assert sorted(file.spec_id for file in table.files()) == [0, 0, 1]
    assert table.sql("SELECT count(*) FROM {t} VERSION AS OF 'early'")[0][0] == 100
    table.sql("ALTER TABLE {t} DROP TAG early")
    table.sql("CALL system.expire_snapshots('{t}', TIMESTAMP '2999-01-01', 1)")
    assert table.answers(before) == before


def test_damaged_files_are_named_and_hold_up_nothing(table, sinter, s3):
    table.create("id BIGINT, p INT", "p", NO_SHUFFLE)
    table.append("id, int(id % 3)", 0, 1800, files=6)
    before = table.rows()
    missing, corrupt = (next(f.file_path for f in table.files() if f.partition.p == p) for p in (0, 1))
    keys = [path.split("/", 3)[3] for path in (missing, corrupt)]
    saved = [s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys]
    s3.delete_object(Bucket=BUCKET, Key=keys[0])
    s3.put_object(Bucket=BUCKET, Key=keys[1], Body=saved[1][:60] + b"garbage!" + saved[1][68:])

    errors = sinter.run("compact", table.name, exit_code=1).stderr

    assert f"{missing} is missing" in errors and f"{corrupt} is corrupt" in errors
    assert len(table.files()) == 5
    for key, body in zip(keys, saved, strict=True):
        s3.put_object(Bucket=BUCKET, Key=key, Body=body)
    assert table.rows() == before


def test_spark_reads_small_decimals_kept_as_bytes(table, sinter, s3):
    """Arrow's writers store them so, and splicing follows the largest input."""
    table.create("price DECIMAL(12,2)")
    table.append("(id % 7 - 3) / 4", 0, 400, files=4)
    field = pa.field("price", pa.decimal128(12, 2), metadata={"PARQUET:field_id": "1"})
    data = io.BytesIO()
    pq.write_table(
        pa.table([[Decimal(n - 9) / 100 for n in range(60_000)]], pa.schema([field])), data, compression="zstd"
    )
    s3.put_object(Bucket=BUCKET, Key="arrow.parquet", Body=data.getvalue())
    catalog = load_catalog("rest", uri=sinter.catalog)
    with catalog.load_table(table.name).transaction() as tx, tx.update_snapshot().fast_append() as append:
        append.append_data_file(data_file(f"s3://{BUCKET}/arrow.parquet", 60_000, len(data.getvalue())))
    before = table.answers(["price = -0.75", "price > 599.85"])

    sinter.compact(table.name)

    assert footer(s3, table.files()[0].file_path).schema.column(0).physical_type == "FIXED_LEN_BYTE_ARRAY"
    assert table.answers(before) == before


def test_two_decimal_partition_fields_are_compacted(table, sinter):
    table.create("a DECIMAL(9,2), b DECIMAL(9,2)", "a, b", NO_SHUFFLE)
    table.append("1.5, -2.5", 0, 5, files=5)
    before = table.answers(["a = 1.5", "b = -2.5", "b = 1.5"])

    sinter.compact(table.name)

    assert len(table.files()) == 1
    assert table.answers(before) == before
