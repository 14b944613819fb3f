"""`recbeam load` writes to bqemulator, a server that shares nothing with ours, where SQL confirms counts and sums.

usage: "$(scripts/venv bqemulator)/python" bqemulator_load.py RECBEAM

Needs scripts/requirements/bqemulator.txt. Truncating and --load_id are left out: they publish by a query job, and
bqemulator 1.4.0 reports such a job as done without writing its destination table.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from bqemulator_support import Emulator, emulator
from export_support import Recbeam, Refused, example, expect, frame, sample_rows

TABLE = "interop.loaded"


def totals(rows: list[dict[str, list[Any]]]) -> dict[str, object]:
    """Returns SQL aggregates, each with its value over the rows."""
    return {
        "COUNT(*)": len(rows),
        "COUNT(DISTINCT id)": len({row["id"][0] for row in rows}),
        "SUM(id)": sum(row["id"][0] for row in rows),
        "MIN(big[OFFSET(0)])": min(row["big"][0] for row in rows),
        "MAX(big[OFFSET(1)])": max(row["big"][1] for row in rows),
        "SUM(LENGTH(TO_HEX(image_encoded)))": sum(2 * len(row["image/encoded"][0]) for row in rows),
        "COUNT(note)": sum(len(row["note"]) for row in rows),
        "MAX(note)": max(note.decode() for row in rows for note in row["note"]),
        "SUM(ARRAY_LENGTH(scores))": sum(len(row["scores"]) for row in rows),
        "CAST(4 * SUM(scores[SAFE_OFFSET(1)]) AS INT64)": int(4 * sum(sum(row["scores"][1:2]) for row in rows)),
    }


def confirm(server: Emulator, rows: list[dict[str, list[Any]]], what: str) -> None:
    want = {sql: str(value) for sql, value in totals(rows).items()}
    [got] = server.query(f"SELECT {', '.join(f'{sql} AS c{i}' for i, sql in enumerate(want))} FROM {TABLE}")
    expect(dict(zip(want, got, strict=True)), want, what)
    print(f"ok: {what}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, emulator(Path(sys.executable).with_name("bqemulator")) as server:
        recbeam = Recbeam(sys.argv[1], Path(scratch))
        rows = sample_rows(2500)
        first, second = rows[:2000], rows[2000:]
        for name, part in {"first": first, "second": second}.items():
            (recbeam.folder / name).write_bytes(b"".join(frame(example(row)) for row in part))

        def load(name: str, *flags: str) -> Any:
            return recbeam.json("load", "--input", name, "--table", TABLE, "--split_size", "32KiB", *flags, *server.flags)

        # For a table in a missing dataset bqemulator answers 500, not BigQuery's 404, which --create_dataset waits for.
        server.query("CREATE SCHEMA interop")
        expect(load("first")["rows"], len(first), "rows in the summary")
        confirm(server, first, "a load into a new table")
        try:
            load("first")
            expect("success", "a refusal", "a second load into the same table")
        except Refused as refusal:
            expect("--write_disposition" in str(refusal), True, str(refusal))
        load("second", "--write_disposition", "append", "--runner", "direct")
        confirm(server, rows, "a refused load, and an append")


if __name__ == "__main__":
    main()
