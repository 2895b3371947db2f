"""sinter and Spark's procedures clean up the same table, and must delete the same files."""

import datetime as dt

import boto3
import pytest
from pyiceberg.catalog import load_catalog

from harness import MERGE_ON_READ
from servers import BUCKET


class Storage:
    """A table's objects and its catalog entry, which can be put back as they were."""

    def __init__(self, minio, rest, table):
        self.s3, self.catalog, self.name = boto3.client("s3", endpoint_url=minio), load_catalog(uri=rest), table.name
        loaded = self.catalog.load_table(table.name)
        self.prefix, self.pointer = loaded.location().split("/", 3)[3] + "/", loaded.metadata_location
        self.saved = {key: self.s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in self.keys()}
        # MinIO dates an object by this header.
        self.age = dt.timedelta(days=10)
        self.s3.meta.events.register("before-sign.s3.PutObject", self.backdate)

    def backdate(self, request, **_):
        request.headers["X-Minio-Source-Mtime"] = (dt.datetime.now(dt.UTC) - self.age).strftime("%Y-%m-%dT%H:%M:%SZ")

    def keys(self):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=self.prefix)
        return {item["Key"] for page in pages for item in page.get("Contents", [])}

    def plant(self, *names):
        self.saved |= {self.prefix + name: b"junk" for name in names}

    def restore(self):
        self.catalog.drop_table(self.name)
        for key in self.keys():
            self.s3.delete_object(Bucket=BUCKET, Key=key)
        for key, data in self.saved.items():
            self.s3.put_object(Bucket=BUCKET, Key=key, Body=data)
        self.catalog.register_table(self.name, self.pointer)

    def deleted(self):
        return {key.removeprefix(self.prefix) for key in self.saved.keys() - self.keys()}


def make_history(table, version):
    """Appends, deletes and rewrites, with statistics, tags, branches, a staged write and a rollback."""
    modes = MERGE_ON_READ if version > 1 else {}
    properties = {"format-version": str(version), "write.metadata.previous-versions-max": "4", **modes}
    table.create("id BIGINT, p STRING", "p", properties)
    select = "id, IF(id % 2 = 0, 'a/b c+%é', '_x')"

    def statistics():
        table.sql("CALL system.compute_table_stats('{t}')")
        table.sql("CALL system.compute_partition_stats('{t}')")

    table.append(select, 0, 10)
    statistics()
    table.append(select, 10, 20)
    table.sql("ALTER TABLE {t} CREATE TAG kept")
    table.sql("DELETE FROM {t} WHERE id = 3")
    table.sql("ALTER TABLE {t} CREATE BRANCH side WITH SNAPSHOT RETENTION 2 SNAPSHOTS")
    for start in (100, 110):
        table.sql(f"INSERT OVERWRITE {{t}}.branch_side SELECT {select} FROM range({start}, {start + 10})")
    table.sql("UPDATE {t} SET id = -id WHERE id IN (5, 12)")
    statistics()
    table.sql("CALL system.rewrite_data_files(table => '{t}', options => map('rewrite-all', 'true'))")
    before_mistake = snapshot_ids(table)[-1]
    table.append(select, 900, 910)
    table.sql(f"CALL system.rollback_to_snapshot('{{t}}', {before_mistake})")

    table.sql("ALTER TABLE {t} SET TBLPROPERTIES ('write.wap.enabled' = 'true')")
    table.spark.conf.set("spark.wap.id", "audit")
    table.append(select, 20, 30)
    table.spark.conf.unset("spark.wap.id")
    table.append(select, 30, 40)
    table.sql("CALL system.publish_changes('{t}', 'audit')")
    table.sql("DELETE FROM {t} WHERE id = 31")
    statistics()


def snapshot_ids(table):
    return [row[0] for row in table.sql("SELECT snapshot_id FROM {t}.snapshots ORDER BY committed_at")]


def every_snapshot(table):
    return {id: sorted(table.sql(f"SELECT * FROM {{t}} VERSION AS OF {id}")) for id in snapshot_ids(table)}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_cleanup_matches_spark(table, sinter, minio, rest, version):
    make_history(table, version)
    rows, storage = every_snapshot(table), Storage(minio, rest, table)
    storage.plant("data/p=a%2Fb+c/lost.parquet", "metadata/lost-m0.avro", "metadata/lost.stats", "data/_tmp/x.parquet")
    ours_to_keep = {"data/notes.txt", "export/a.parquet"}
    storage.plant(*ours_to_keep)
    now = dt.datetime.now(dt.UTC).strftime("%Y-%m-%d %H:%M:%S.%f")

    storage.restore()
    table.sql("CALL system.remove_orphan_files(table => '{t}', prefix_listing => true)")
    sparks_orphans = storage.deleted()
    table.sql(f"CALL system.expire_snapshots(table => '{{t}}', older_than => TIMESTAMP '{now}', retain_last => 2)")
    sparks_deleted, sparks_snapshots = storage.deleted(), snapshot_ids(table)

    storage.restore()
    planned = sinter.json("orphans", table.name, "--dry-run")
    assert not storage.deleted()
    orphans = sinter.json("orphans", table.name, "--yes")
    assert storage.deleted() == sparks_orphans - ours_to_keep and ours_to_keep < sparks_orphans
    assert {file["location"].split(storage.prefix)[1] for file in planned["files"]} == storage.deleted()
    assert any(name.endswith(".metadata.json") for name in storage.deleted())

    expired = sinter.json("expire", table.name, "--older-than", now, "--retain-last", "2", "--yes")
    assert storage.deleted() == sparks_deleted - ours_to_keep
    assert orphans["deleted"]["files"] + expired["deleted"]["files"] == len(storage.deleted())
    assert len(expired["deleted"]["by_reason"]) == 4, "content, manifests, lists and statistics"
    assert snapshot_ids(table) == sparks_snapshots and expired["expired_snapshots"] == len(rows) - len(sparks_snapshots)
    assert every_snapshot(table) == {id: rows[id] for id in sparks_snapshots}
    assert sinter.json("expire", table.name, "--older-than", now, "--retain-last", "2", "--yes")["status"] == "skipped"
    table.append("id, 'new'", 50, 51)


@pytest.mark.parametrize("version", [2, 3])
def test_rewritten_manifests_hold_the_same_entries(table, sinter, version):
    """The table starts at version 1, and its spec changes on the way."""
    table.create("id BIGINT, p STRING, x DOUBLE", "p", {"format-version": "1"})
    select = "id, element_at(array('', NULL, 'c'), int(id % 3 + 1)), IF(id % 2 = 0, double('NaN'), 1e0)"
    table.append(select, 0, 30)
    table.append(select, 30, 60)
    table.alter({"format-version": version, **MERGE_ON_READ})
    table.sql("ALTER TABLE {t} ADD PARTITION FIELD x")
    for start in (60, 90):
        table.append(select, start, start + 30)
    for id in (1, 32, 63, 94):
        table.sql(f"DELETE FROM {{t}} WHERE id = {id}")

    def state():
        entries = (
            "SELECT snapshot_id, sequence_number, file_sequence_number, data_file FROM {t}.entries WHERE status < 2"
        )
        lineage = table.sql("SELECT id, _row_id, _last_updated_sequence_number FROM {t}") if version == 3 else []
        filters = ["p = ''", "p IS NULL", "p = 'c' AND isnan(x)", "x = 1 AND id > 100"]
        return sorted(map(repr, table.sql(entries))), sorted(lineage), table.answers(filters)

    before = state()
    result = sinter.json("manifests", table.name)

    assert result["status"] == "succeeded" and table.operations()[-1] == "replace"
    assert sorted(table.sql("SELECT content, partition_spec_id FROM {t}.manifests")) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert state() == before
    assert sinter.json("manifests", table.name)["status"] == "skipped"
    table.append(select, 200, 203)
    if version == 3:
        assert table.sql("SELECT count(DISTINCT _row_id) = count(*) FROM {t}")[0][0]
