"""Fourteen days, each merging a tenth of a table's rows, with the default policy and without any.

A day passes by dating the snapshots back in the metadata file. Reads are timed
soon after each MERGE, which is when the maintained table is at its worst.
"""

import json
import time

from harness import MERGE_ON_READ, SparkTable
from servers import BUCKET

ROWS, DAYS = 2_000_000, 14
DAY_MS = 86_400_000


def let_a_day_pass(table, s3):
    key = table.java().operations().current().metadataFileLocation().split("/", 3)[3]
    metadata = json.load(s3.get_object(Bucket=BUCKET, Key=key)["Body"])
    for entry in metadata["snapshots"] + metadata["snapshot-log"]:
        entry["timestamp-ms"] -= DAY_MS
    s3.put_object(Bucket=BUCKET, Key=key, Body=json.dumps(metadata))


def read(table):
    """Returns the answer, and the shortest of three times."""
    times = []
    for _ in range(3):
        began = time.perf_counter()
        answer = table.sql("SELECT count(*), sum(day), bit_xor(xxhash64(id, day, note)) FROM {t}")
        times.append(time.perf_counter() - began)
    return answer, min(times)


def test_daily_merge(spark, sinter, s3):
    maintained, neglected = tables = [SparkTable(spark, f"db.{name}") for name in ("maintained", "neglected")]
    for table in tables:
        table.create("id BIGINT, day INT, note STRING", "bucket(4, id)", MERGE_ON_READ)
        table.append("id, 0, md5(string(id))", 0, ROWS)
        read(table)
    sinter.run("policy", "set", "--table", maintained.name, "written.enable=enable")
    print(
        "\n| Day | Maintained s | Data and delete files | Neglected s | Data and delete files |\n|--:|--:|--:|--:|--:|"
    )
    for day in range(1, DAYS + 1):
        changed = f"SELECT id FROM range({ROWS}) WHERE pmod(xxhash64(id, {day}), 10) = 0"
        for table in tables:
            table.sql(f"MERGE INTO {{t}} t USING ({changed}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET day = {day}")
        sinter.run("run", maintained.name)
        answers, times = zip(*map(read, tables), strict=True)
        assert answers[0] == answers[1]
        files = [f"{len(table.files())} + {len(table.delete_files())}" for table in tables]
        print(f"| {day} | {times[0]:.2f} | {files[0]} | {times[1]:.2f} | {files[1]} |")
        let_a_day_pass(maintained, s3)
        sinter.run("run", maintained.name)
