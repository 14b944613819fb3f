"""Checks that export's peak memory does not grow with the table. Needs only the standard library, and Linux.

usage: export_memory.py RECBEAM [MEGABYTES]

It exports a table of that size (default 100) and one ten times as large, on Prism with the embedded server.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from export_support import Recbeam, example, expect, frame, sample_rows

ROWS_PER_BLOCK = 1000


def peak_megabytes(binary: str, megabytes: int) -> float:
    block = b"".join(frame(example(row)) for row in sample_rows(ROWS_PER_BLOCK))
    blocks = megabytes * 10**6 // len(block)
    with tempfile.TemporaryDirectory() as scratch:
        recbeam = Recbeam(binary, Path(scratch))
        with open(recbeam.folder / "input", "wb") as file:
            file.writelines([block] * blocks)
        recbeam.run("load", "--input", "input", "--table", "d.t")
        (recbeam.folder / "input").unlink()
        command = [recbeam.binary, "export", "--table", "d.t", "--output", "out", "--json", "--quiet"]
        with open(recbeam.folder / "summary", "w") as summary:
            _, status, usage = os.wait4(subprocess.Popen(command, cwd=scratch, stdout=summary).pid, 0)
        expect(status, 0, "export's status")
        expect(json.loads((recbeam.folder / "summary").read_text())["rows"], blocks * ROWS_PER_BLOCK, "rows exported")
    peak = usage.ru_maxrss * 1024 / 10**6
    print(f"{megabytes} MB of records: {peak:.0f} MB at the peak")
    return peak


def main() -> None:
    megabytes = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    small, large = peak_megabytes(sys.argv[1], megabytes), peak_megabytes(sys.argv[1], 10 * megabytes)
    expect(large < 1.5 * small, True, "memory is flat")
    print("ok")


if __name__ == "__main__":
    main()
