"""Lifecycle must leave exactly the rows that the equivalent DELETE leaves."""

import pytest

from harness import MERGE_ON_READ, SparkTable

# A row every 17 hours, back from ten days ahead.
AT = "date_trunc('hour', TIMESTAMP '{now}') - make_dt_interval(0, int(id) * 17 - 240)"
CASES = {
    "timestamp": ("TIMESTAMP", "{at}", "", "", "t < TIMESTAMP '{cutoff}'"),
    "by months": ("TIMESTAMP_NTZ", "{at}", "", "months(t)", "t < CAST(TIMESTAMP '{cutoff}' AS TIMESTAMP_NTZ)"),
    "date": ("DATE", "date({at})", "", "bucket(2, id)", "t < date(TIMESTAMP '{cutoff}')"),
    "string": (
        "STRING",
        "IF(id % 31 = 2, '2020-13-01', date_format({at}, 'yyyy-MM-dd'))",
        "yyyy-MM-dd",
        "",
        "t != '2020-13-01' AND t < date_format(TIMESTAMP '{cutoff}', 'yyyy-MM-dd')",
    ),
    "integer": (
        "INT",
        "IF(id % 31 = 2, 0, int(date_format({at}, 'yyyyMM')))",
        "yyyyMM",
        "t",
        "t != 0 AND t < int(date_format(TIMESTAMP '{cutoff}', 'yyyyMM'))",
    ),
}


@pytest.mark.parametrize("case, version", [*((case, "2") for case in CASES), ("timestamp", "1"), ("by months", "3")])
def test_lifecycle_matches_delete(table, sinter, case, version):
    kind, value, time_format, partitioning, expired = CASES[case]
    table.create(
        f"id BIGINT, t {kind}", partitioning, {"format-version": version, **(MERGE_ON_READ if version > "1" else {})}
    )
    [(now,)] = table.sql("SELECT string(current_timestamp())")
    table.append(f"id, IF(id % 29 = 1 AND id < 200, NULL, {value.format(at=AT.format(now=now))})", 0, 400, files=4)
    table.sql("DELETE FROM {t} WHERE id % 9 = 4 AND id < 150")
    twin = SparkTable(table.spark, table.name + "_twin")
    twin.sql(f"CREATE TABLE {{t}} USING iceberg AS SELECT * FROM {table.name}")
    settings = [
        "lifecycle.enable=on",
        "expiration=75",
        "expired-field=t",
        f"expired-field-format={time_format or 'none'}",
    ]
    sinter.run("policy", "set", "--table", table.name, *settings)
    before, lineage = table.rows(), table.lineage() if version == "3" else []

    planned = sinter.json("lifecycle", table.name, "--dry-run")
    assert table.rows() == before
    result = sinter.json("lifecycle", table.name, "--yes")

    twin.sql("DELETE FROM {t} WHERE " + expired.format(cutoff=result["cutoff"]))
    assert table.rows() == twin.rows() and 100 < len(twin.rows()) < 200
    assert planned["expired_rows"] == result["expired_rows"] >= len(before) - len(twin.rows())
    assert result["null_rows"] > 0 and (result["unparseable_rows"] > 0) == bool(time_format)
    assert table.operations()[-1] == ("overwrite" if result["after"]["files"] else "delete")
    assert version != "3" or set(table.lineage()) < set(lineage)
    assert not sinter.json("lifecycle", table.name, "--yes")["snapshots"]
