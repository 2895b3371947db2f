"""Three zstd libraries and Parquet readers judge the engine's fast paths."""

import duckdb
import pyarrow.parquet as pq

from columns import SEARCHED, STRIDED
from harness import MERGE_ON_READ
from servers import BUCKET

# zstd's magic number, and the frame headers that only sinter's own two encoders write.
FRAMES = dict.fromkeys(STRIDED, bytes.fromhex("28b52ffd8038")) | dict.fromkeys(SEARCHED, bytes.fromhex("28b52ffd8058"))
REPEATING = {
    "word STRING": "repeat(chr(97 + id % 26), int(id % 41))",
    "phrase STRING": "nullif(concat('a phrase that comes again, ', abs(hash(id)) % 9000), 'x')",
    "code INT": "nullif(abs(hash(id)) % 3000, 7)",
}


def download(table, s3, folder):
    folder.mkdir()
    for i, file in enumerate(table.files()):
        s3.download_file(BUCKET, file.file_path.split("/", 3)[3], folder / f"{i}.parquet")
    return folder


def test_own_frames_and_dictionaries_read_the_same_everywhere(table, sinter, s3, tmp_path):
    columns = STRIDED | SEARCHED | REPEATING
    table.create(", ".join(columns), properties=MERGE_ON_READ)
    table.append(", ".join(columns.values()), 0, 60_000, files=6)
    table.sql("DELETE FROM {t} WHERE id % 1000 = 3")
    summary = "SELECT count(*), sum(decimal(hash(*))), bit_xor(xxhash64(*)) FROM {t}"
    before, inputs = table.sql(summary), download(table, s3, tmp_path / "inputs")

    sinter.compact(table.name)

    [output] = download(table, s3, tmp_path / "outputs").iterdir()
    stored, group = output.read_bytes(), pq.read_metadata(output).row_group(0)
    unexpected = []
    for i, name in enumerate(columns):
        chunk = group.column(i)
        pages = stored[chunk.dictionary_page_offset or chunk.data_page_offset :][: chunk.total_compressed_size]
        if not (chunk.has_dictionary_page if name in REPEATING else FRAMES[name] in pages):
            unexpected.append(name)

    for vectorized in ["true", "false"]:
        table.alter({"read.parquet.vectorization.enabled": vectorized})
        assert table.sql(summary) == before
    living = pq.read_table(inputs, filters=[("id", "not in", range(3, 60_000, 1000))])
    assert pq.read_table(output).sort_by("id").columns == living.sort_by("id").columns
    hashed = "SELECT count(*), sum(hash(*COLUMNS(*))) FROM read_parquet(?)"
    ours = duckdb.execute(hashed, [str(output)]).fetchone()
    assert ours == duckdb.execute(f"{hashed} WHERE id % 1000 <> 3", [f"{inputs}/*"]).fetchone()
    assert not unexpected, "these columns took another path than the one that they test"
