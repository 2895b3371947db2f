"""Prints the figures as Markdown tables."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

from peers.comparison import DUCKDB_ONE_THREAD, Sample, engine
from peers.workloads import ONE_CORE, PLAIN_COPY, REENCODING, REENCODING_ONE_CORE, Workload

# For each program, its median figures or the reason that it has none.
Results = dict[str, Sample | str]

COLUMNS = {
    "wall": ("Wall s", ".2f"),
    "mib": ("MiB", ",.0f"),
    "requests": ("Requests", ",.0f"),
    "megabytes": ("MB out", ",.1f"),
    "query": ("Query s", ".2f"),
}


class Target(NamedTuple):
    """A bound on a ratio. Where several programs are above the line, the best of them counts."""

    words: str
    above: tuple[str, ...]
    below: str
    bound: float
    at_most: bool = False
    figure: str = "cpu"

    def cell(self, results: Results) -> str:
        figures = {name: getattr(r, self.figure) for name, r in results.items() if isinstance(r, Sample)}
        if not figures.keys() >= {*self.above, self.below}:
            return ""
        ratio = min(figures[name] for name in self.above) / figures[self.below]
        met = ratio <= self.bound if self.at_most else ratio >= self.bound
        return f"{ratio:.2f}" if met else f"{ratio:.2f}, missed"


SPARK = Target("Spark's CPU to sinter's", ("Spark",), "sinter", 10)
DUCKDB = Target("DuckDB's lower CPU to sinter's", ("DuckDB", DUCKDB_ONE_THREAD), "sinter", 1)
CORES = Target("Wall time on one core to that on all", (ONE_CORE,), "sinter", 1.8, figure="wall")
MERGE = Target("Sorting's CPU to re-encoding's", ("sinter",), REENCODING, 1.5, at_most=True)
SPLICE = Target("Splicing's CPU to a plain copy's", ("sinter",), PLAIN_COPY, 2, at_most=True)
TARGETS = [
    (SPARK, ["tiny", "events", "flights"]),
    (SPARK._replace(bound=6), ["lineitem"]),
    (DUCKDB._replace(bound=2), ["tiny", "events", "flights"]),
    (DUCKDB, ["position-deletes", "equality-deletes", "sparse-deletes", "sort"]),
    (MERGE, ["sorted-inputs", "sorted-outputs"]),
    (SPLICE, ["medium"]),
    (CORES, ["tiny", "lineitem"]),
    (CORES._replace(words="The same, re-encoding", above=(REENCODING_ONE_CORE,), below=REENCODING), ["medium"]),
]


def median(samples: list[Sample]) -> Sample:
    return Sample(*map(statistics.median, zip(*samples, strict=True)))


def columns(workload: Workload) -> list[str]:
    """The fields of a sample that apply, besides CPU."""
    requests = ["requests"] if workload.on_s3 else []
    output = ["megabytes", "query"] if workload.rewrites else []
    return ["wall", "mib", *requests, *output]


def print_row(cells: Iterable[str]) -> None:
    print("|" + "".join(f" {cell} |" if cell else " |" for cell in cells), flush=True)


def print_header(words: list[str], figures: list[str]) -> None:
    print()
    print_row([*words, *figures])
    print("|" + "---|" * len(words) + "--:|" * len(figures), flush=True)


def print_results_header(fields: list[str]) -> None:
    print_header(["Workload", "Program"], ["CPU s", "Times sinter's", *(COLUMNS[field][0] for field in fields)])


def print_results(label: str, fields: list[str], results: Results) -> None:
    for program, result in results.items():
        if isinstance(result, str):
            print_row([label, f"{program}, {result}", "", "", *[""] * len(fields)])
            continue
        is_peer = engine(program) not in ("sinter", PLAIN_COPY)
        times = f"{result.cpu / results['sinter'].cpu:.1f}" if is_peer else ""
        figures = [(getattr(result, field), COLUMNS[field][1]) for field in fields]
        print_row([label, program, f"{result.cpu:.2f}", times, *(format(f, how) if f else "" for f, how in figures)])
        label = ""


def print_targets(results: dict[tuple[str, int], Results], scales: list[int]) -> None:
    print_header(["Ratio", "Workload", "Target"], [f"Scale {scale}" for scale in scales])
    for target, names in TARGETS:
        bound = f"{'At most' if target.at_most else 'At least'} {target.bound:g}"
        for name in names:
            cells = [target.cell(results.get((name, scale), {})) for scale in scales]
            if any(cells):
                print_row([target.words, name, bound, *cells])
