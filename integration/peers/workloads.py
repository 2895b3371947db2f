"""The tables, and what each program is asked to do to them."""

from dataclasses import dataclass, replace

from peers import generators
from peers.generators import SPARSE_ROWS, Generate
from peers.table import NAME


@dataclass(frozen=True)
class Workload:
    generate: Generate
    sinter: tuple[str, ...] = ("compact",)
    spark: str = f"CALL system.rewrite_data_files(table => '{NAME}')"
    peers: tuple[str, ...] = ("Spark", "iceberg-go", "DuckDB")
    # The rows that only some workloads have.
    extras: tuple[str, ...] = ()
    # Which of the rows in the data files are live, and the column that they are sorted by afterwards.
    where: str = "true"
    sort_key: str = ""
    rewrites: bool = True
    on_s3: bool = False
    one_size: bool = False
    # Its runs are too short to trust a single one, even at a larger size.
    brief: bool = False
    # A peer is known to need many minutes at a larger size, so it is stopped early.
    stalls: bool = False


ONE_CORE = "sinter, one core"
REENCODING = "sinter, re-encoding"
REENCODING_ONE_CORE = "sinter, re-encoding on one core"
PLAIN_COPY = "Plain copy"

LIVE = "id % 10 <> 0"
TINY, MEDIUM = generators.orders("tiny"), generators.orders("medium")
SORT = Workload(
    generators.small_orders,
    ("compact", "--strategy=sort", "--sort-order=customer"),
    f"CALL system.rewrite_data_files(table => '{NAME}', strategy => 'sort', sort_order => 'customer')",
    peers=("Spark", "DuckDB"),
    sort_key="customer",
)
WORKLOADS = {
    "tiny": Workload(TINY, extras=(ONE_CORE, PLAIN_COPY)),
    "events": Workload(generators.events),
    "flights": Workload(generators.flights, one_size=True),
    "medium": Workload(MEDIUM, extras=(REENCODING, REENCODING_ONE_CORE, PLAIN_COPY), brief=True),
    "wide": Workload(generators.wide),
    "lineitem": Workload(generators.lineitem, extras=(ONE_CORE,)),
    "position-deletes": Workload(generators.position_deletes, where=LIVE),
    "equality-deletes": Workload(generators.equality_deletes, where=LIVE, stalls=True),
    "sparse-deletes": Workload(
        generators.sparse_deletes,
        ("compact", "--option=delete-file-threshold=1"),
        f"CALL system.rewrite_data_files(table => '{NAME}', options => map('delete-file-threshold', '1'))",
        where=f"NOT ({SPARSE_ROWS})",
    ),
    "sort": SORT,
    "sorted-inputs": replace(SORT, generate=generators.sorted_inputs, extras=(REENCODING,)),
    "sorted-outputs": replace(SORT, generate=generators.sorted_outputs, extras=(REENCODING,), peers=(), one_size=True),
    "expiry": Workload(
        generators.history,
        ("expire", "--retain-last=5", "--yes"),
        f"CALL system.expire_snapshots(table => '{NAME}', retain_last => 5)",
        peers=("Spark",),
        rewrites=False,
    ),
    "orphans": Workload(
        generators.history,
        ("orphans", "--yes"),
        f"CALL system.remove_orphan_files(table => '{NAME}')",
        peers=("Spark",),
        rewrites=False,
    ),
    "medium-s3": Workload(MEDIUM, peers=("Spark", "iceberg-go"), on_s3=True),
    # Last, because emptying its bucket is slow.
    "tiny-s3": Workload(TINY, peers=("Spark", "iceberg-go"), on_s3=True, stalls=True),
}
