"""Tables whose files are older than their schema, their format version or Iceberg itself."""

import pytest

from harness import MERGE_ON_READ
from servers import BUCKET


def test_renamed_dropped_reordered_promoted_and_added_columns(table, sinter):
    table.create("id INT NOT NULL, old STRING, gone STRING, s STRUCT<a: INT>, l ARRAY<STRUCT<a: ARRAY<INT>, z: INT>>")
    nested = "IF(id % 3 = 0, NULL, named_struct('a', int(id))), array(named_struct('a', array(1, 2), 'z', 3), NULL)"
    table.append(f"int(id), string(id), 'x', {nested}", 0, 60, files=5)
    for change in [
        "ADD COLUMN s.b INT FIRST",
        "ADD COLUMN l.element.m MAP<STRING, INT>",
        "DROP COLUMN l.element.z",
        "RENAME COLUMN old TO renamed",
        "DROP COLUMN gone",
        "ADD COLUMN gone ARRAY<INT> FIRST",
        "ALTER COLUMN id TYPE BIGINT",
        "ALTER COLUMN s.a TYPE BIGINT",
        "ALTER COLUMN id DROP NOT NULL",
    ]:
        table.sql("ALTER TABLE {t} " + change)
    before = table.answers(["gone IS NULL", "renamed = '42'", "id > 50", "s.b IS NULL", "s IS NOT NULL"])

    sinter.compact(table.name)

    assert table.answers(before) == before and len(table.files()) == 1


def test_old_rows_take_the_initial_default(table, sinter):
    table.create("id BIGINT, s STRUCT<a: INT>", properties={"format-version": "3"})
    table.append("id, IF(id % 2 = 0, NULL, named_struct('a', 1))", 0, 50, files=5)
    types, literal = table.iceberg.types.Types, table.iceberg.expressions.Expressions.lit
    defaults = {
        "string": "é",
        "decimal(20,2)": table.spark._jvm.java.math.BigDecimal("-1.29"),
        "long": 2**53 + 1,
        "double": -0.5,
        "boolean": True,
        "binary": table.spark._jvm.java.nio.ByteBuffer.wrap(b"\x00\xff"),
        "date": -1,
        "timestamptz": 1_700_000_000_000_001,
    }
    update = table.java().updateSchema().addColumn("s", "b", types.fromTypeName("int"), None, literal(7))
    for n, (kind, value) in enumerate(defaults.items()):
        update.addRequiredColumn(f"c{n}", types.fromTypeName(kind), None, literal(value))
    update.commit()
    table.java().updateSchema().updateColumnDefault("c0", literal("only for new rows")).commit()
    before = table.rows()

    sinter.compact(table.name)

    assert table.rows() == before == table.rows("c0 = 'é' AND c1 = -1.29 AND c4") and len(table.files()) == 1


@pytest.mark.parametrize("legacy", ["true", "false"])
def test_files_imported_from_hive_folders(table, sinter, tmp_path, s3, legacy):
    columns = "id BIGINT, at TIMESTAMP, price DECIMAL(9,2), tags ARRAY<STRING>, m MAP<INT, STRUCT<x: INT>>"
    at = "element_at(array(TIMESTAMP '0001-01-01', TIMESTAMP '9999-12-31 23:59:59.999999', NULL), int(id % 3 + 1))"
    select = f"id, {at} at, CAST(id / -4 AS DECIMAL(9,2)) price, array('a', 'b') tags, map(1, named_struct('x', 2)) m"
    table.spark.conf.set("spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED")
    table.spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
    rows = table.spark.sql(f"SELECT {select}, nullif(id % 2, 0) p, DATE '1969-12-31' d FROM range(0, 100, 1, 5)")
    rows.write.partitionBy("p", "d").parquet(str(tmp_path / "hive"))
    table.create(columns + ", p BIGINT, d DATE", "p, d")
    java, iceberg = table.java(), table.iceberg
    mapping = iceberg.mapping.NameMappingParser.toJson(iceberg.mapping.MappingUtil.create(java.schema()))
    java.updateProperties().set("schema.name-mapping.default", mapping).commit()
    append = java.newAppend()
    for path in (tmp_path / "hive").rglob("*.parquet"):
        folders = path.parent.relative_to(tmp_path / "hive")
        s3.upload_file(path, BUCKET, key := f"hive/{legacy}/{folders}/{path.name}")
        file = iceberg.DataFiles.builder(java.spec()).withInputFile(java.io().newInputFile(f"s3://{BUCKET}/{key}"))
        append.appendFile(file.withPartitionPath(str(folders)).withRecordCount(10).build())
    append.commit()
    table.sql("ALTER TABLE {t} RENAME COLUMN price TO cost")
    expected = sorted(row[0] for row in rows.selectExpr("CAST(struct(*) AS STRING)").collect())

    sinter.compact(table.name)

    assert table.rows() == expected and len(table.files()) == 2
    assert [len(table.rows(where)) for where in ["at > '9000-01-01'", "p IS NULL", "cost = -0.25"]] == [33, 50, 1]


@pytest.mark.parametrize("written_since", [True, False])
def test_a_table_upgraded_from_version_1_to_3(table, sinter, written_since):
    table.create("id BIGINT", properties={"format-version": "1"})
    table.append("id", 0, 300, files=3)
    table.alter({"format-version": 2, "write.delete.granularity": "partition", **MERGE_ON_READ})
    table.append("id", 300, 500, files=2)
    table.sql("DELETE FROM {t} WHERE id IN (1, 101, 301)")
    table.alter({"format-version": 3})
    if written_since:
        table.sql("UPDATE {t} SET id = -id WHERE id IN (2, 202)")
    before, lineage = table.answers(["id < 150"]), table.lineage()

    sinter.compact(table.name)

    assert table.answers(before) == before and not table.delete_files()
    assert not written_since or table.lineage() == lineage
    table.append("id", 500, 510)
    assert len({row._row_id for row in table.lineage()} - {None}) == 507


def test_variant_and_unknown(table, sinter):
    table.create("id BIGINT, v VARIANT", properties={"format-version": "3", **MERGE_ON_READ})
    table.append("id, IF(id % 4 = 0, NULL, parse_json(concat('{\"a\": [', id, ', \"x\"]}')))", 0, 50, files=5)
    table.sql("DELETE FROM {t} WHERE id = 3")
    table.java().updateSchema().addColumn("nothing", table.iceberg.types.Types.fromTypeName("unknown")).commit()
    before = table.answers(["v IS NULL", "variant_get(v, '$.a[0]', 'int') = 7"])

    sinter.compact(table.name)

    assert table.answers(before) == before and len(table.files()) == 1


def test_a_branch_is_compacted_alone(table, sinter):
    table.create("id BIGINT", properties=MERGE_ON_READ)
    table.append("id", 0, 50, files=5)
    table.sql("ALTER TABLE {t} CREATE BRANCH audit")
    table.sql("DELETE FROM {t}.branch_audit WHERE id = 3")
    table.sql("DELETE FROM {t} WHERE id = 4")

    sinter.run("compact", table.name, "--branch", "audit")

    assert [row.id for row in table.sql("SELECT id FROM {t}.branch_audit WHERE id < 6 ORDER BY id")] == [0, 1, 2, 4, 5]
    assert len(table.sql("SELECT * FROM {t}.files VERSION AS OF 'audit'")) == 1
    assert len(table.files()) == 5 and table.rows("id IN (3, 4)") == ["{3}"]
