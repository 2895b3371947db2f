"""Trino reads what sinter wrote, and sinter maintains what Trino wrote. `make trino` runs these."""

import contextlib
import json
import urllib.request

import pytest

import servers
from columns import SEARCHED, STRIDED
from harness import MERGE_ON_READ


@pytest.fixture(scope="module")
def trino(tmp_path_factory, rest, minio, spark):
    """Yields a function that runs a statement, and returns its rows."""
    folder, port = tmp_path_factory.mktemp("trino"), servers.free_port()
    home = servers.TOOLS / "trino/opt/trino-server"
    (folder / "plugin").mkdir()
    (folder / "plugin/iceberg").symlink_to(home / "plugin/iceberg")
    (folder / "catalog").mkdir()
    files = {
        "config.properties": {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": servers.url(port),
            "plugin.dir": folder / "plugin",
            "catalog.config-dir": folder / "catalog",
        },
        "catalog/lake.properties": {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "rest",
            "iceberg.rest-catalog.uri": rest,
            "hive.s3.endpoint": minio,
            "hive.s3.region": servers.REGION,
            "hive.s3.path-style-access": "true",
            "hive.s3.aws-access-key": servers.ACCESS_KEY,
            "hive.s3.aws-secret-key": servers.SECRET_KEY,
        },
    }
    for name, settings in files.items():
        (folder / name).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    java = [servers.TOOLS / "trino/bin/java", "-Xmx3g", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
    java += [f"-Dconfig={folder}/config.properties", "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]

    with servers.running(java, port, log := folder / "trino.log") as url:
        servers.wait_for("Trino", lambda: "SERVER STARTED" in log.read_text())

        def query(statement):
            headers, rows = {"X-Trino-User": "test", "X-Trino-Catalog": "lake", "X-Trino-Time-Zone": "UTC"}, []
            page = {"nextUri": urllib.request.Request(url + "/v1/statement", statement.encode(), headers)}
            while "nextUri" in page:
                with urllib.request.urlopen(page["nextUri"]) as response:
                    page = json.load(response)
                assert "error" not in page, page["error"]["message"]
                rows += page.get("data", [])
            return rows

        def serves_the_catalog():
            """The only node announces its catalogs some seconds after it has started."""
            with contextlib.suppress(AssertionError):
                return query("SELECT * FROM ready.t")

        spark.sql("CREATE NAMESPACE ready")
        spark.sql("CREATE TABLE ready.t USING iceberg AS SELECT 1 AS id UNION ALL SELECT 2")
        servers.wait_for("Trino's node", serves_the_catalog)
        yield query


def answers(trino, table, filters):
    found = {where: trino(f"SELECT * FROM {table.name} WHERE {where} ORDER BY id") for where in filters}
    assert all(found.values())
    return found


def test_trino_reads_spliced_and_reencoded_files_and_merged_deletes(trino, table, sinter):
    properties = {"write.parquet.bloom-filter-enabled.column.s": "true", "write.parquet.page-row-limit": "500"}
    columns = "id BIGINT, s STRING, x DOUBLE, price DECIMAL(12,2), at TIMESTAMP, tags ARRAY<INT>"
    table.create(columns, properties={**properties, **MERGE_ON_READ, "write.delete.granularity": "partition"})
    select = "id, nullif(md5(string(id)), md5('9')), id / 3e0, (id - 50) / 4, timestamp_micros(id), array(1, NULL)"
    table.append(select, 0, 3000, files=5)
    table.append(select, 3000, 60_000)
    table.sql("DELETE FROM {t} WHERE id % 7 = 0 AND id < 1000")
    filters = ["true", "id IN (8, 2999, 59999)", "s IS NULL", "x > 19999"]
    filters += [
        "s = lower(to_hex(md5(to_utf8('2222'))))",
        "price < -12",
        "at = TIMESTAMP '1970-01-01 00:00:00.004 UTC'",
    ]
    before = answers(trino, table, filters)

    sinter.compact(table.name)

    assert answers(trino, table, filters) == before
    for id in range(5):
        table.sql(f"DELETE FROM {{t}} WHERE id = {100 + id}")
    before = answers(trino, table, filters)
    sinter.compact(table.name)
    assert answers(trino, table, filters) == before and len(table.delete_files()) == 1


def test_trino_reads_sinters_own_frames(trino, table, sinter):
    columns = STRIDED | SEARCHED
    table.create(", ".join(columns))
    table.append(", ".join(columns.values()), 0, 60_000, files=6)
    checksums = ", ".join(f'checksum("{column.split()[0]}")' for column in columns)
    before = trino(f"SELECT count(*), {checksums} FROM {table.name}")

    sinter.compact(table.name)

    assert trino(f"SELECT count(*), {checksums} FROM {table.name}") == before and before[0][0] == 60_000


def test_a_table_that_trino_merged_and_analyzed_is_maintained(trino, table, sinter):
    def run(statement):
        return trino(statement.replace("{t}", table.name))

    run("CREATE TABLE {t} (id bigint, u uuid, t time(6), s varchar) WITH (partitioning = ARRAY['bucket(u, 2)'])")
    for start in range(0, 500, 100):
        numbers = f"UNNEST(sequence({start}, {start + 99})) AS n(id)"
        run(f"INSERT INTO {{t}} SELECT id, uuid(), TIME '01:02:03.000004', CAST(id AS varchar) FROM {numbers}")
    run("ANALYZE {t}")
    merge = """MERGE INTO {t} t USING UNNEST(sequence(%d, 520, 5)) AS s(id) ON t.id = s.id
        WHEN MATCHED AND s.id < 100 THEN DELETE WHEN MATCHED THEN UPDATE SET s = 'merged'
        WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)"""
    run(merge % 0)
    run("ANALYZE {t}")
    filters = ["true", "s = 'merged'", "u IS NULL", "id = 101 AND t > TIME '01:02:03'"]
    before = answers(trino, table, filters)
    sinter.run("policy", "set", "--table", table.name, "written.enable=enable")

    sinter.run("run", table.name)
    expired = sinter.json("expire", table.name, "--older-than=0s", "--retain-last=1", "--yes")
    sinter.run("orphans", table.name, "--yes")

    assert answers(trino, table, filters) == before
    [[totals]] = trino('SELECT summary FROM {}."{}$snapshots"'.format(*table.name.split(".")))
    assert (totals["total-data-files"], totals["total-delete-files"]) == ("3", "0")
    assert expired["deleted"]["by_reason"]["expired-statistics"]["files"] > 0
    run(merge % 1)
    run("ANALYZE {t}")
    assert run("SELECT count(*), count_if(s = 'merged') FROM {t}") == [[469, 160]]


def test_trino_shows_sinters_statistics_and_adds_to_them(trino, table, sinter):
    def run(statement):
        return trino(statement.replace("{t}", table.name))

    def insert(start, end):
        """Values repeat, so a sketch that hashed them in another way would count them twice."""
        uuid = "CAST(format('00000000-0000-0000-0000-%012d', id % 7) AS uuid)"
        values = f"id, {uuid}, id % 30 - 15, CAST(id % 50 AS varchar), date_add('day', id % 9, DATE '2026-01-01'), 1"
        run(f"INSERT INTO {{t}} SELECT {values} FROM UNNEST(sequence({start}, {end - 1})) AS n(id)")

    def shown():
        return {row[0]: row[2] for row in run("SHOW STATS FOR {t}") if row[0]}

    run("CREATE TABLE {t} (id bigint, u uuid, price decimal(12,2), s varchar, day date, one integer)")
    insert(0, 1000)
    run("DELETE FROM {t} WHERE id < 100")
    assert shown()["id"] == 1000

    sinter.run("stats", table.name)

    repeated = {"u": 7, "price": 30, "s": 50, "day": 9, "one": 1}
    assert shown() == {"id": 900, **repeated}
    insert(500, 1500)
    assert shown() == {"id": 1400, **repeated}
    assert sinter.json("stats", table.name)["read"]["rows"] == 1000
    assert shown() == {"id": 1400, **repeated}
