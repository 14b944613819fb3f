"""Checks that export undoes load, for every TFRecord file below a folder. Needs only the standard library.

usage: export_round_trip.py RECBEAM FOLDER

Raw records must come back byte for byte. Examples and SequenceExamples must come back with the same values, and give
the same rows when they are loaded again. A file that recbeam refuses to load is listed and passed over.
"""

import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from export_support import Recbeam, Refused, expect, parse, read_records


def export(recbeam: Recbeam, table: str) -> list[bytes]:
    summary = recbeam.json("export", "--table", table, "--output", table + "/data")
    expect(summary["narrowed"], {}, "floats that lost precision")
    records = [record for path in summary["files"] for record in read_records(recbeam.folder / path)]
    expect(len(records), summary["rows"], "records in the files")
    return records


def rows(recbeam: Recbeam, table: str) -> Counter[str]:
    """Returns a table's rows by feature, without NULLs and empty arrays."""
    features = {column["name"]: column["description"] for column in json.loads(recbeam.run("show", "--table", table, "--schema"))}
    found: Counter[str] = Counter()
    for line in recbeam.run("show", "--table", table, "--format", "jsonl").splitlines():
        row: dict[str, Any] = json.loads(line)
        found[json.dumps({features[name]: value for name, value in row.items() if value not in (None, [])}, sort_keys=True)] += 1
    return found


def expect_same(got: Counter[Any], want: Counter[Any], what: str) -> None:
    expect(list(got - want), list(want - got), f"{what} that differ")


def check(recbeam: Recbeam, path: Path) -> tuple[str, str]:
    """Returns how far the file could be checked, and why no further."""
    try:
        loaded = recbeam.json("load", "--input", path, "--table", "d.raw", "--record_type", "raw")
    except Refused as refusal:
        return "refused", str(refusal)
    if loaded["rows"] == 0:
        return "empty", ""
    original = read_records(path)
    expect_same(Counter(export(recbeam, "d.raw")), Counter(original), f"{path}: raw records")

    try:
        if recbeam.json("load", "--input", path, "--table", "d.first")["rows"] == 0:
            return "raw", "no features"
    except Refused as refusal:
        return "raw", str(refusal)
    exported = export(recbeam, "d.first")
    expect_same(Counter(repr(parse(r)) for r in exported), Counter(repr(parse(r)) for r in original), f"{path}: records")
    recbeam.run("load", "--input", "d.first", "--table", "d.second")
    expect_same(rows(recbeam, "d.second"), rows(recbeam, "d.first"), f"{path}: rows")
    return "examples", ""


def main() -> None:
    outcomes: Counter[str] = Counter()
    folder = Path(sys.argv[2]).resolve()
    for path in sorted(p for p in folder.rglob("*") if p.is_file()):
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copy(path, Path(scratch) / "input")  # a name that is neither a glob nor a list
            print(path.relative_to(folder), end=": ", flush=True)
            outcome, reason = check(Recbeam(sys.argv[1], Path(scratch)), Path(copy))
        print(outcome, reason.partition("\n")[0].rpartition("/input")[2][:100])
        outcomes[outcome] += 1
    expect(outcomes["examples"] > 0, True, "some file held Examples")
    print("ok", dict(outcomes))


if __name__ == "__main__":
    main()
