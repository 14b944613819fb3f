"""Checks recbeam's claim errors against the originals in Beam's Python SDK.

Runs the broken forms of the three claim failures, replays the claims of each on Python's own trackers and
TFRecord source, and checks that recbeam's error holds Python's message, positions included.

Needs apache-beam. Usage: python_claims.py PATH_TO_RECBEAM
"""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from apache_beam import coders
from apache_beam.io import range_trackers, restriction_trackers, tfrecordio
from apache_beam.io.filesystem import CompressionTypes

FRAME_OVERHEAD = 16


@dataclass
class Claims:
    """The positions that a Go reader tried, in order, in the range [start, end)."""

    start: int
    end: int
    positions: list[int]


def read_tfrecords(claims: Claims) -> None:
    """Has Python's TFRecord source read a file whose records start at the claimed positions."""
    sizes = [after - before for before, after in itertools.pairwise(claims.positions)] + [FRAME_OVERHEAD]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.tfrecord")
        with path.open("wb") as file:
            for size in sizes:
                tfrecordio._TFRecordUtil.write_record(file, bytes(size - FRAME_OVERHEAD))
        source = tfrecordio._TFRecordSource(str(path), coders.BytesCoder(), CompressionTypes.UNCOMPRESSED, validate=False)
        list(source.read_records(str(path), range_trackers.OffsetRangeTracker(claims.start, claims.end)))


def claim_in_order(claims: Claims) -> None:
    tracker = range_trackers.OrderedPositionRangeTracker(claims.start, claims.end)
    for position in claims.positions:
        tracker.try_claim(position)


def check_done(claims: Claims) -> None:
    tracker = restriction_trackers.OffsetRestrictionTracker(restriction_trackers.OffsetRange(claims.start, claims.end))
    for position in claims.positions:
        tracker.try_claim(position)
    tracker.check_done()


# By failure: the Python code that raises it, and the scenarios that this code can express.
ORIGINALS: dict[str, tuple[Callable[[Claims], None], list[str]]] = {
    "unable-to-claim": (read_tfrecords, ["past-range-end", "nonzero-start", "dynamic-split"]),
    "claim-order": (claim_in_order, ["rewind-after-error", "back-up-before-start", "overlapping-split"]),
    "unclaimed-range": (check_done, ["early-break", "early-break-no-residual", "inside-one-record", "end-of-file", "wrong-unit"]),
}


def python_error(original: Callable[[Claims], None], claims: Claims) -> str | None:
    try:
        original(claims)
    except (RuntimeError, ValueError) as error:
        return str(error)
    return None


def holds(ours: str, theirs: str) -> bool:
    """Tells whether ours has all of theirs, and does not go on with more digits of its last number."""
    _, found, rest = ours.partition(theirs)
    return bool(found) and not rest[:1].isdigit()


def main(recbeam: str) -> int:
    wrong = 0
    for failure, (original, scenarios) in ORIGINALS.items():
        command = [recbeam, "failures", "--runner=prism", f"--only={failure}", "--json"]
        result = subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=600)
        reports = {report["scenario"]: report for report in json.loads(result.stdout)}
        for scenario in scenarios:
            broken = reports[scenario]["broken"]
            theirs = python_error(original, Claims(**broken["claims"]))
            if theirs and holds(broken["error"], theirs):
                print(f"ok   {scenario}: {theirs}")
            else:
                wrong += 1
                print(f"FAIL {scenario}\n  Python:  {theirs}\n  recbeam: {broken['error']}")
    return 1 if wrong else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
