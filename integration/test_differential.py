"""Iceberg's Java library makes random tables, sinter maintains them, and Java judges the result."""

import re
import subprocess

from servers import ROOT

SEEDS = 48


def test_java_reads_and_writes_random_tables_after_maintenance() -> None:
    command = [ROOT / "integration/differential/run", "1", str(SEEDS)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(done.stdout)
    assert done.returncode == 0, "a seed failed; the captured output says how to replay it"

    totals = {name: int(count) for count, name in re.findall(r"^ *(\d+)  (.+)$", done.stdout, re.MULTILINE)}
    assert totals["seeds passed"] == SEEDS
    for work in ("commits", "data files merged", "delete files removed", "files deleted", "snapshots expired"):
        assert totals[work] >= SEEDS, f"too few {work} for the run to prove anything"
    assert totals["sketches compared"] and totals["partition statistics compared"]
    assert totals["files erased"]
    assert totals["rows spliced"] and totals["pages copied"] and totals["rows streamed through a sort"]
    assert totals["filters compared"] >= 10 * SEEDS
    assert totals["rows moved to another spec"] >= SEEDS
