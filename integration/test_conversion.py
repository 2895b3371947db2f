"""Equality deletes become positions, beside Flink and Spark."""

import subprocess
import threading

import pytest
from py4j.protocol import Py4JJavaError
from pyiceberg.catalog import load_catalog

import servers
from harness import ENABLED, MERGE_ON_READ, NO_SHUFFLE, flink_upserts

EQUALITY = 2


@pytest.fixture
def pyiceberg(rest, storage):
    return load_catalog("rest", type="rest", uri=rest, **storage)


@pytest.mark.parametrize("version", ["2", "3"])
def test_a_flink_upsert_job_runs_through_conversions(table, sinter, storage, pyiceberg, tmp_path, version):
    rows, keys = 6000, 700
    properties = {"format-version": version, "write.upsert.enabled": "true", "sinter.convert.tag": "converted"}
    table.create("id BIGINT NOT NULL, n BIGINT", "bucket(2, id)", {**properties, **ENABLED})
    table.sql("ALTER TABLE {t} SET IDENTIFIER FIELDS id")
    tagged = []

    def run_and_read_the_tag():
        sinter.run("run", table.name)
        loaded = pyiceberg.load_table(table.name)
        if snapshot := loaded.snapshot_by_name("converted"):
            tagged.append(loaded.scan(snapshot_id=snapshot.snapshot_id).to_arrow().to_pylist())

    flink_upserts(table, sinter.catalog, storage, tmp_path, rows, keys, run_and_read_the_tag)

    summaries = [row.summary for row in table.sql("SELECT summary FROM {t}.snapshots ORDER BY committed_at")]
    first = next(n for n, s in enumerate(summaries) if "sinter.job-id" in s and "removed-equality-deletes" in s)
    assert any("flink.job-id" in s for s in summaries[first:]), "conversion ran only after Flink had stopped"
    run_and_read_the_tag()
    expected = {n // 2 % keys: n for n in range(rows)}
    assert sorted(map(tuple, table.sql("SELECT * FROM {t}"))) == sorted(expected.items())
    assert EQUALITY not in [file.content for file in table.delete_files()]
    for found in [*tagged, pyiceberg.load_table(table.name).scan().to_arrow().to_pylist()]:
        # Each is the table as it was at one of Flink's checkpoints.
        then = {n // 2 % keys: n for n in range(max((row["n"] + 1 for row in found), default=0))}
        assert sorted((row["id"], row["n"]) for row in found) == sorted(then.items())
    assert then == expected and len(tagged[-1]) == keys


@pytest.mark.parametrize("version", ["2", "3"])
@pytest.mark.parametrize("deleted", ["before its plan", "after its plan"])
def test_a_spark_rewrite_that_a_conversion_overtakes(table, sinter, storage, version, deleted):
    table.create("id BIGINT, s STRING", properties={"format-version": version, **MERGE_ON_READ, **NO_SHUFFLE})
    table.append("id, string(id)", 0, 600, files=6)
    delete = lambda: table.delete_equal(["id"], [5, 150, 599])  # noqa: E731
    if deleted == "before its plan":
        delete()
    failures = []

    with servers.held_commit(sinter.catalog) as (catalog, arrived, release):
        held = table.name.removeprefix("db.")
        options = {"type": "rest", "uri": catalog, "rest-metrics-reporting-enabled": "false", **storage}
        table.spark.conf.set(f"spark.sql.catalog.{held}", "org.apache.iceberg.spark.SparkCatalog")
        for key, value in options.items():
            table.spark.conf.set(f"spark.sql.catalog.{held}.{key}", value)

        def execute():
            try:
                table.sql(f"CALL {held}.system.rewrite_data_files('{{t}}')")
            except Py4JJavaError as error:
                failures.append(str(error))

        spark = threading.Thread(target=execute)
        spark.start()
        try:
            assert arrived.wait(120), failures
            if deleted == "after its plan":
                delete()
            assert sinter.json("convert", table.name)["delete_files"] == {"removed": 1, "added": 3}
        finally:
            release.set()
            spark.join()

    assert sorted(row.id for row in table.sql("SELECT id FROM {t}")) == sorted(set(range(600)) - {5, 150, 599})
    if deleted == "after its plan":
        assert "found new position delete for replaced data file" in failures[0]


def test_merge_statements_that_follow_one_another_do_not_fail(table, sinter):
    table.create("id BIGINT, n BIGINT", properties={**ENABLED, **MERGE_ON_READ})
    table.append("id, 0", 0, 1000)
    merge = """MERGE INTO {t} t USING (SELECT id FROM range(0, 1000, 7)) s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET n = n + 1"""
    for _ in range(3):
        table.sql(merge)
    passes = []
    for _ in range(9):
        passes.append(subprocess.Popen(sinter.command("run", table.name), stdout=subprocess.DEVNULL))
        table.sql(merge)
    for process in passes:
        assert process.wait(300) == 0

    assert "replace" not in table.operations()[:13]
    servers.wait_for("a pass after the last statement", lambda: sinter.run("run") and len(table.files()) <= 2, 120)
    assert table.sql("SELECT count(*), sum(n) FROM {t}")[0] == (1000, 12 * 143)
