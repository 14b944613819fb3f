"""Checks that TensorFlow parses exported files by their spec, and sees the right values. Needs tensorflow-cpu.

usage: export_tensorflow.py RECBEAM [BQEMULATOR]

Given the path of the bqemulator program, it also starts that on loopback, and exports queries that cover nested
RECORDs and the other types.
"""

import hashlib
import sys
import tempfile
from pathlib import Path
from typing import Any

import tensorflow as tf
from bqemulator_support import emulator
from export_support import Recbeam, Refused, example, expect, frame, sample_rows

sys.path.append(str(Path(__file__).parent.parent))
from parse_with_spec import dataset  # noqa: E402


def plain(value: Any) -> Any:
    """Turns parsed tensors into Python lists."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if isinstance(value, tf.RaggedTensor):
        return value.to_list()
    array = (value.values if isinstance(value, tf.SparseTensor) else value).numpy()
    return array if isinstance(array, bytes) else array.tolist()


def read(recbeam: Recbeam, prefix: str, split: str | None = None) -> list[Any]:
    return [plain(row) for row in dataset(str(recbeam.folder / prefix), split)]


def check_examples(recbeam: Recbeam) -> None:
    rows = sample_rows(300)
    (recbeam.folder / "examples").write_bytes(b"".join(frame(example(row)) for row in rows))
    recbeam.run("load", "--input", "examples", "--table", "d.examples")
    want: list[dict[str, Any]] = [row | {"id": row["id"][0], "image/encoded": row["image/encoded"][0]} for row in rows]
    for codec in ("none", "gzip", "zlib"):
        recbeam.run("export", "--table", "d.examples", "--output", codec, "--compression", codec, "--shard_size", "10KiB")
        expect(sorted(read(recbeam, codec), key=lambda row: row["id"]), want, f"Examples, {codec}")

    recbeam.run("export", "--table", "d.examples", "--output", "split", "--splits", "train=0.8,eval=0.2", "--split_key", "id")
    in_eval = {n for n in range(len(rows)) if int(hashlib.sha256(str(n).encode()).hexdigest()[:8], 16) / 2**32 < 0.2}
    expect({row["id"] for row in read(recbeam, "split", "eval")}, in_eval, "the keys of eval")
    expect({row["id"] for row in read(recbeam, "split", "train")}, set(range(len(rows))) - in_eval, "the keys of train")


def check_sequences(recbeam: Recbeam) -> None:
    want = []
    with tf.io.TFRecordWriter(str(recbeam.folder / "sequences")) as writer:
        for n in range(20):
            lists: dict[str, list[Any]] = {
                "token": list(range(n % 3)),
                "frame/xy": [[k / 2, 1.0] for k in range(n % 4)],
                "words": [[b"w"] * k for k in range(n % 5)],
            }
            record = tf.train.SequenceExample()
            record.context.feature["id"].int64_list.value.append(n)
            steps = record.feature_lists.feature_list
            for token in lists["token"]:
                steps["token"].feature.add().int64_list.value.append(token)
            for xy in lists["frame/xy"]:
                steps["frame/xy"].feature.add().float_list.value.extend(xy)
            for words in lists["words"]:
                steps["words"].feature.add().bytes_list.value.extend(words)
            writer.write(record.SerializeToString())
            want.append([{"id": n}, lists])
    recbeam.run("load", "--input", "sequences", "--table", "d.sequences")
    for codec in ("none", "gzip", "zlib"):
        recbeam.run("export", "--table", "d.sequences", "--output", "seq_" + codec, "--compression", codec)
        expect(sorted(read(recbeam, "seq_" + codec), key=lambda row: row[0]["id"]), want, f"SequenceExamples, {codec}")


# Each column's SQL, and the features that it must give.
COLUMNS: dict[str, dict[str, Any]] = {
    "CAST(-7 AS INT64) AS i": {"i": -7},
    "TRUE AS yes": {"yes": 1},
    "CAST(0.5 AS FLOAT64) AS f": {"f": 0.5},
    "'é' AS s": {"s": "é".encode()},
    "FROM_HEX('00ff') AS b": {"b": b"\x00\xff"},
    "DATE '1970-01-03' AS day": {"day": 2},
    "TIME '00:00:01.5' AS clock": {"clock": 1_500_000},
    "DATETIME '1970-01-01 00:01:00' AS civil": {"civil": 60_000_000},
    "TIMESTAMP '1969-12-31 23:59:59+00' AS instant": {"instant": -1_000_000},
    "NUMERIC '-12.50' AS price": {"price": b"-12.5"},
    "CAST(NULL AS STRING) AS missing": {"missing": []},
    "STRUCT(CAST(1 AS INT64) AS x, ['a', 'b'] AS y) AS point": {"point/x": 1, "point/y": [b"a", b"b"]},
    "[STRUCT('a' AS label, ['p', 'q'] AS tags), STRUCT(CAST(NULL AS STRING) AS label, ['r'] AS tags)] AS boxes": {
        "boxes/label": [[b"a"], []],
        "boxes/tags": [[b"p", b"q"], [b"r"]],
    },
}


def check_queries(recbeam: Recbeam, flags: list[str]) -> None:
    recbeam.run("export", "--query", "SELECT " + ", ".join(COLUMNS), "--output", "types", *flags)
    expect(read(recbeam, "types"), [{name: value for want in COLUMNS.values() for name, value in want.items()}], "every type")

    query = "SELECT n, n / 10 AS tenth FROM UNNEST(GENERATE_ARRAY(1, 1000)) AS n WHERE MOD(n, 2) = 1"
    summary = recbeam.json("export", "--query", query, "--output", "odd", *flags)
    expect(sorted(row["n"] for row in read(recbeam, "odd")), list(range(1, 1000, 2)), "a filtered query")
    expect(summary["narrowed"], {"tenth": 400}, "narrowed floats")
    try:
        recbeam.run("export", "--query", "SELECT FROM WHERE", "--output", "bad", *flags)
        expect("success", "an error", "a query that does not parse")
    except Refused as refusal:
        expect(("the query failed" in str(refusal), list(recbeam.folder.glob("bad*"))), (True, []), str(refusal))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        recbeam = Recbeam(sys.argv[1], Path(scratch))
        check_examples(recbeam)
        check_sequences(recbeam)
        print("ok: TensorFlow parses Examples and SequenceExamples in each compression")
        if len(sys.argv) > 2:
            with emulator(sys.argv[2]) as server:
                check_queries(recbeam, server.flags)
            print("ok: queries in bqemulator")


if __name__ == "__main__":
    main()
