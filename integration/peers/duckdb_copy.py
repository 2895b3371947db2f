"""Runs DuckDB's COPY in a process of its own, and records the CPU and wall seconds of that statement alone."""

import json
import sys
import time
from pathlib import Path

import duckdb


def main(settings: str, statement: str, file_list: str, times: str) -> None:
    db = duckdb.connect(config=json.loads(settings))
    db.execute(f"SET VARIABLE files = (SELECT string_split(content, chr(10)) FROM read_text('{file_list}'))")
    cpu, began = time.process_time(), time.perf_counter()
    db.execute(statement)
    Path(times).write_text(json.dumps([time.process_time() - cpu, time.perf_counter() - began]))


if __name__ == "__main__":
    main(*sys.argv[1:])
