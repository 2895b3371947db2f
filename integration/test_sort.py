"""Spark confirms the rows that sinter sorted, and their order."""

import itertools

import pytest

from columns import DEFINITION, FILTERS, VALUES
from harness import MERGE_ON_READ, NO_SHUFFLE

SMALL = ["--option", "target-file-size-bytes=40KB"]


def ids_by_file(table):
    rows = table.sql("SELECT _file, id FROM {t} ORDER BY _file, _pos")
    return [[row.id for row in group] for _, group in itertools.groupby(rows, lambda row: row._file)]


def assert_in_order(table, expected):
    """Each file is one stretch of the expected ids."""
    place = {id: n for n, id in enumerate(expected)}
    files = sorted(ids_by_file(table), key=lambda ids: place[ids[0]])
    assert len(files) > 2 and list(itertools.chain(*files)) == expected


def ordered(table, order):
    return [row.id for row in table.sql("SELECT id FROM {t} ORDER BY " + order)]


def test_sorting_by_every_type_with_deletes_applied(table, sinter):
    table.create(DEFINITION, properties={"format-version": "3", **MERGE_ON_READ, **NO_SHUFFLE})
    table.append(VALUES, 0, 3000, files=3)
    table.sql("DELETE FROM {t} WHERE id % 11 = 5")
    before, lineage = table.answers(FILTERS[:6]), table.lineage()
    for order in [
        "flag DESC NULLS FIRST, `odd name.1`, nested.a NULLS LAST, day DESC, f DESC, id",
        "d38 DESC, s, id",
        "never, b, d9 NULLS LAST, at DESC, id",
    ]:
        sinter.run("compact", table.name, "--strategy", "sort", "--sort-order", order, *SMALL)
        # Spark's SQL takes -0.0 for 0.0, and Iceberg puts it first.
        assert_in_order(table, ordered(table, order.replace("f DESC", "f DESC, string(f) DESC")))
    assert table.answers(before) == before and table.lineage() == lineage and not table.delete_files()
    assert {file.sort_order_id for file in table.files()} <= {None, 0}


def test_the_tables_own_order_in_bounded_steps(table, sinter):
    table.create("id BIGINT, at TIMESTAMP, s STRING", properties=NO_SHUFFLE)
    table.append("id, timestamp_seconds(pmod(xxhash64(id), 900000)), md5(string(id))", 0, 20_000, files=12)
    table.sql("ALTER TABLE {t} WRITE ORDERED BY days(at) DESC, bucket(4, id), s")
    before = table.rows()
    steps = [*SMALL, "--option", "max-file-group-size-bytes=200KB"]

    result = sinter.json("compact", table.name, "--strategy", "sort", *steps)

    assert len(result["snapshots"]) > 1 and table.rows() == before
    assert_in_order(table, ordered(table, "date(at) DESC, system.bucket(4, id), s"))
    assert {file.sort_order_id for file in table.files()} == {1}
    assert sinter.json("compact", table.name, "--strategy", "sort", *steps)["status"] == "skipped"


@pytest.mark.parametrize("how", ["flag", "policy"])
def test_zorder(table, sinter, how):
    table.create("id BIGINT, x INT, y BIGINT, s STRING", properties=NO_SHUFFLE)
    table.append("id, int(id % 128), id DIV 128, md5(string(id))", 0, 128 * 128, files=8)
    before = table.answers(["x = 5", "y = 100"])
    if how == "flag":
        sinter.run("compact", table.name, "--strategy", "sort", "--sort-order", "zorder(x,y)", *SMALL)
    else:
        settings = ["strategy=zorder", "sort-order=x, y", "target-file-size-bytes=40KB", "cow-compact-enable=on"]
        sinter.run("policy", "set", "--table", table.name, "written.enable=on", *settings)
        sinter.run("run", table.name)

    assert table.answers(before) == before
    assert_in_order(table, ordered(table, ", ".join(f"getbit({c}, {b})" for b in range(6, -1, -1) for c in "xy")))
