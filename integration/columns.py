"""A table with every type that Spark has, and filters that expose wrong bounds."""

# Each column's type, and its value for a given id.
COLUMNS = {
    "flag": ("BOOLEAN", "id % 3 = 0"),
    "i": ("INT", "CAST(id % 1000 - 500 AS INT)"),
    "f": ("FLOAT", "CAST(CASE id % 50 WHEN 1 THEN 'NaN' WHEN 2 THEN '-0.0' ELSE string(id / 8) END AS FLOAT)"),
    "d": ("DOUBLE", "CASE id WHEN 1 THEN double('-Infinity') ELSE id / 7e0 END"),
    "d9": ("DECIMAL(9,2)", "CAST((id - 900) / 100 AS DECIMAL(9,2))"),
    "d18": ("DECIMAL(18,4)", "CAST((id - 900) * 1000003.0001 AS DECIMAL(18,4))"),
    "d38": ("DECIMAL(38,10)", "CAST(concat(id - 900, '00000000000000000000.5') AS DECIMAL(38,10))"),
    "day": ("DATE", "CASE id WHEN 1 THEN DATE '0001-01-01' ELSE date_add(DATE '1969-12-01', int(id % 90)) END"),
    "at": ("TIMESTAMP", "CASE id WHEN 1 THEN TIMESTAMP '9999-12-31 23:59:59' ELSE timestamp_micros(id * 1000001) END"),
    "ntz": ("TIMESTAMP_NTZ", "CAST(timestamp_micros(-id * 999) AS TIMESTAMP_NTZ)"),
    "s": ("STRING", "CASE id % 40 WHEN 1 THEN '' ELSE concat(repeat('é😀', 10), id) END"),
    "`odd name.1`": ("STRING", "concat('k', id % 5)"),
    "b": ("BINARY", "unhex(concat(repeat('ff', 17), md5(string(id))))"),
    "nested": (
        "STRUCT<a: INT, inner: STRUCT<x: STRING>>",
        "named_struct('a', int(nullif(id % 9, 0)), 'inner', IF(id % 4 = 0, NULL, named_struct('x', string(id))))",
    ),
    "list": ("ARRAY<ARRAY<INT>>", "slice(array(array(int(id), NULL), NULL, array()), 1, int(id % 4))"),
    "m": ("MAP<STRING, STRUCT<v: DOUBLE>>", "IF(id % 5 = 0, map(), map('a', named_struct('v', id / 2e0), 'b', NULL))"),
    "never": ("STRING", "CAST(NULL AS STRING)"),
}
DEFINITION = ", ".join(["id BIGINT NOT NULL", *(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())])
VALUES = ", ".join(
    ["id", *(f"IF(id % 23 = {n + 3}, NULL, {value})" for n, (_, value) in enumerate(COLUMNS.values()))],
)
FILTERS = [
    "id IN (0, 777, 60001) OR id > 1e9",
    "i = -500 AND flag",
    "isnan(f) AND id < 500",
    "d < 0 OR d9 < -8.9",
    "d18 BETWEEN -2000007 AND 0",
    "d38 < -89000000000000000000000.0",
    "day < '1900-01-01' AND at > '9000-01-01'",
    "ntz > TIMESTAMP_NTZ '1969-12-31 23:59:59.99'",
    "s = concat(repeat('é😀', 10), 999)",
    "b = unhex(concat(repeat('ff', 17), md5('7')))",
    "nested.a IS NULL AND nested.inner.x = '9'",
    "s IS NULL AND never IS NULL AND id < 200",
]


# Columns whose values have one width, so that sinter writes their zstd frames by stride.
STRIDED = {
    "id BIGINT": "id",
    "key BIGINT": "IF(id % 1009 = 0, -id, nullif(abs(hash(id)) % 5000000 * sign(id % 11), 0))",
    "amount DECIMAL(30,2)": "abs(hash(id)) / 100",
    "ratio DOUBLE": "double(float(hash(id) / 7e0))",
    "digest STRING": "md5(string(id))",
    "url STRING": "concat('https://example.org/a/rather/long/common/start/', sha2(string(id), 256), '.html')",
    "raw BINARY": "unhex(sha1(string(id)))",
}

WORDS = "split('the a of parcel courier returned damaged customer promptly warehouse invoice delayed', ' ')"
NOISE = "unhex(concat_ws('', transform(sequence(1, 9000), i -> md5(string(i + id)))))"
# Columns whose zstd frames sinter writes by its own search. The last has matches and literals that span blocks.
SEARCHED = {
    "at TIMESTAMP": "timestamp_micros(1767225600000000 + id * 1000003 + abs(hash(id)) % 999)",
    "remark STRING": f"concat_ws(' ', transform(sequence(0, 5 + id % 5), i -> {WORDS}[pmod(hash(id, i), 12)]))",
    "odd BINARY": f"""CASE WHEN id % 25000 = 7 THEN concat({NOISE}, {NOISE}, unhex(repeat('07', int(50 * id))), {NOISE})
        ELSE concat(unhex(md5(string(id))), unhex(repeat('00', int(id % 100)))) END""",
}
