"""Checks that Python Beam reads exported files, and DuckDB the output of show --format parquet.

usage: export_beam_duckdb.py RECBEAM

Needs apache-beam and duckdb.
"""

import json
import sys
import tempfile
from pathlib import Path

import apache_beam as beam
import duckdb
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to
from export_support import Recbeam, example, expect, frame, parse, sample_rows

ROWS = sample_rows(300)
CODECS = {"none": CompressionTypes.AUTO, "gzip": CompressionTypes.AUTO, "zlib": CompressionTypes.DEFLATE}


def check_beam(recbeam: Recbeam) -> None:
    # The runner is named because the default one may download Prism.
    with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
        for codec, compression in CODECS.items():
            recbeam.run("export", "--table", "d.t", "--output", codec, "--compression", codec, "--shard_size", "10KiB")
            records = pipeline | codec >> beam.io.ReadFromTFRecord(f"{recbeam.folder}/{codec}-*", compression_type=compression)
            parsed = records | f"parse {codec}" >> beam.Map(parse)
            assert_that(parsed, equal_to([parse(example(row)) for row in ROWS]), label=f"check {codec}")


def check_duckdb(recbeam: Recbeam) -> None:
    def query(table: str, sql: str, *flags: str) -> list[tuple[object, ...]]:
        path = recbeam.folder / "table.parquet"
        path.write_bytes(recbeam.run("show", "--table", table, "--format", "parquet", *flags))
        with duckdb.connect() as db:
            return list(db.execute(sql, [str(path)]).fetchall())

    want = [(r["id"][0], r["big"], r["image/encoded"][0], b"".join(r["note"]).decode() or None, r["scores"]) for r in ROWS]
    expect(query("d.t", "SELECT id, big, image_encoded, note, scores FROM read_parquet(?) ORDER BY id"), want, "rows in DuckDB")
    expect(query("d.t", "SELECT count(*) FROM read_parquet(?)", "--limit", "7"), [(7,)], "rows with --limit")

    (recbeam.folder / "empty").touch()
    (recbeam.folder / "schema.json").write_text(json.dumps([{"name": "id", "type": "INT64"}]))
    recbeam.run("load", "--input", "empty", "--table", "d.empty", "--schema", "schema.json")
    expect(query("d.empty", "SELECT count(id) FROM read_parquet(?)"), [(0,)], "an empty table")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        recbeam = Recbeam(sys.argv[1], Path(scratch))
        (recbeam.folder / "input").write_bytes(b"".join(frame(example(row)) for row in ROWS))
        recbeam.run("load", "--input", "input", "--table", "d.t")
        check_beam(recbeam)
        check_duckdb(recbeam)
    print("ok: Python Beam reads each compression, and DuckDB the Parquet")


if __name__ == "__main__":
    main()
