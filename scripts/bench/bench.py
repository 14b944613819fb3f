"""Measure recbeam and its peers side by side, verify every result, and print the tables of docs/performance.md."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import chart
from measure import Argv, Run, measure, median, server, verify

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TABLE = "--table=bench.t"
# A name gives the generator's workload, and its numbers of records and files.
WORKLOADS = {
    "tabular": ("tabular", 400_000, 1),
    "shuffled": ("shuffled", 400_000, 1),
    "gzip": ("gzip", 400_000, 1),
    "image": ("image", 8_000, 1),
    "small files": ("tabular", 400_000, 20_000),
    "tenth": ("tabular", 40_000, 1),
    "150 MB": ("tabular", 166_000, 1),
    "1.5 GB": ("tabular", 1_660_000, 1),
    "2 GB": ("tabular", 2_220_000, 1),
    "2 GB gzip": ("gzip", 2_220_000, 1),
    "10 GB": ("tabular", 11_100_000, 1),
}


class Bench:
    def __init__(self, scratch: Path, runs: int) -> None:
        self.scratch, self.runs = scratch, runs
        self.recbeam = scratch / "recbeam"
        self.results: dict[str, Run] = {}
        self.truth: dict[str, dict[str, int]] = {}
        subprocess.run(["go", "build", "-o", scratch, "./cmd/recbeam", "./scripts/bench/..."], cwd=ROOT, check=True)

    def data(self, name: str) -> Path:
        """Make a workload on first use, which also leaves it in the page cache for all sides alike."""
        folder = self.scratch / name.replace(" ", "-")
        if name not in self.truth:
            folder.mkdir()
            self.truth[name] = measure([self.scratch / "plain", "make", *map(str, WORKLOADS[name]), folder]).found
        return folder

    def record(self, title: str, once: Callable[[], Run], runs: int | None = None) -> Run:
        if title not in self.results:
            print(f"measuring {title}", file=sys.stderr, flush=True)
            self.results[title] = median(runs or self.runs, once)
        return self.results[title]

    def verified(self, title: str, name: str, argv: Argv, runs: int | None = None, cores: set[int] | None = None) -> Run:
        def once() -> Run:
            run = measure(argv, cores)
            verify(title, run.found, self.truth[name])
            return run

        return self.record(f"{title}, {name}", once, runs)

    def peer(self, peer: str, name: str, venv: str = "bench") -> Run:
        argv: Argv = [python(venv), HERE / "peers.py", peer, WORKLOADS[name][0], self.data(name)]
        return self.verified(peer.replace("_", " "), name, argv, runs=1 if peer == "python_beam" else None)

    def limit(self, name: str) -> Run:
        return self.verified("bare Go loop", name, [self.scratch / "plain", "read", *sorted(self.data(name).iterdir())])

    def count(self, name: str, copy: bool = False) -> Run:
        title = "read and count, ReadBatches" if copy else "read and count, BorrowBatches"
        return self.verified(title, name, [self.scratch / "count", f"-copy={copy}", self.data(name)])

    def inspect(self, cores: set[int]) -> Run:
        argv: Argv = [self.recbeam, "inspect", "--json", "--quiet", "--input", self.data("2 GB")]
        return self.verified(f"inspect on {len(cores)} of the cores", "2 GB", argv, cores=cores)

    def load_into(self, place: list[str], name: str, *flags: str | Path) -> Run:
        run = measure([self.recbeam, "load", "--json", "--quiet", TABLE, "--input", self.data(name), *place, *flags])
        verify("load", run.found | {"records": run.found["rows"]}, self.truth[name])
        return run

    def export_from(self, place: list[str], name: str, check_values: bool = True) -> Run:
        """TensorFlow reads the result, which also proves the values that the load stored."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            run = measure([self.recbeam, "export", "--json", "--quiet", TABLE, f"--output={folder}/out", *place])
            verify("export", {"records": run.found["rows"]}, self.truth[name])
            if check_values:
                Path(folder, "out.spec.json").unlink()
                kind = "image" if name == "image" else "tabular"
                verify(
                    "export",
                    measure([python("bench"), HERE / "peers.py", "tensorflow_parse", kind, folder]).found,
                    self.truth[name],
                )
        return run

    def load_given_schema(self, name: str) -> Run:
        schema = self.scratch / "schema.json"
        measure([self.recbeam, "inspect", "--json", "--quiet", "--input", self.data(name), "--schema_out", schema])
        checked: list[Run] = []

        def once() -> Run:
            with server(self.recbeam, self.scratch) as place:
                run = self.load_into(place, name, "--schema", schema)
                if not checked:
                    checked.append(self.export_from(place, name))
                return run

        run = self.record(f"load, given schema, separate serve, {name}", once)
        schema.unlink()
        return run

    def load_by_default(self, name: str, runs: int | None = None) -> Run:
        def once() -> Run:
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                return self.load_into([f"--data_dir={folder}"], name)

        return self.record(f"load by default, {name}", once, runs)

    def export(self, name: str) -> Run:
        with server(self.recbeam, self.scratch) as place:
            self.load_into(place, name)
            return self.record(f"export, separate serve, {name}", partial(self.export_from, place, name, False))

    def write_structs(self) -> Run:
        with server(self.recbeam, self.scratch) as place:
            run = measure([self.scratch / "structs", "2000000", *(flag.split("=")[1] for flag in place)])
        verify("bqio.Write", run.found, {"records": 2_000_000})
        return run

    def load_sample(self) -> Run:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            sample = ROOT / "testdata" / "sample.tfrecord"
            return measure([self.recbeam, "load", "--json", "--quiet", TABLE, "--input", sample, "--data_dir", folder])


def python(venv: str) -> Path:
    return Path(
        subprocess.run([HERE.parent / "venv", venv], check=True, stdout=subprocess.PIPE, text=True).stdout.strip(), "python"
    )


def struct_encoder_speedup() -> float:
    """Compare with the usual way to feed managedwriter: a descriptor from adapt, and dynamicpb."""
    argv = ["go", "test", "-vet=off", "-run=^$", "-bench=Encoder/struct|Dynamicpb", "./internal/rowcodec"]
    printed = subprocess.run(argv, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    ours, theirs = (float(nanoseconds) for nanoseconds in re.findall(r"([\d.]+) ns/op", printed))
    return theirs / ours


def speed(b: Bench) -> list[chart.Ratio]:
    def ratio(ours: str, peer: str, goal: float | None, our_run: Run, peer_run: Run) -> chart.Ratio:
        return chart.Ratio(ours, peer, goal, our_run.rate / peer_run.rate)

    parse, read = "TensorFlow parse", "TensorFlow raw read"
    load = b.load_given_schema("tabular")
    export_loop = b.record(
        "python export", lambda: measure([python("bench"), HERE / "peers.py", "python_export", "tabular", HERE])
    )
    ratios = [
        ratio("load, tabular", parse, 3, load, b.peer("tensorflow_parse", "tabular")),
        ratio("load, tabular", "Python Beam", 20, load, b.peer("python_beam", "tenth")),
        *(
            ratio(f"load, {name}", parse, goal, b.load_given_schema(name), b.peer("tensorflow_parse", name))
            for name, goal in (("shuffled", 2), ("image", 1), ("gzip", None), ("small files", None))
        ),
        ratio("load by default, tabular", parse, 1.2, b.load_by_default("tabular"), b.peer("tensorflow_parse", "tabular")),
        ratio("read and count, 2 GB", read, 6, b.count("2 GB"), b.peer("tensorflow_read", "2 GB")),
        ratio("read and count, gzipped", read, 2.5, b.count("2 GB gzip"), b.peer("tensorflow_read", "2 GB gzip")),
        ratio("the same, copied, 2 GB", read, None, b.count("2 GB", copy=True), b.peer("tensorflow_read", "2 GB")),
        ratio("the same, copied, gzipped", read, None, b.count("2 GB gzip", copy=True), b.peer("tensorflow_read", "2 GB gzip")),
        ratio("export, tabular", "Python loop", 20, b.export("tabular"), export_loop),
        ratio("read and count, 2 GB", "bare Go loop", None, b.count("2 GB"), b.limit("2 GB")),
        ratio("read and count, gzipped", "bare Go loop", None, b.count("2 GB gzip"), b.limit("2 GB gzip")),
    ]
    try:
        python("tfx-bsl")
    except subprocess.CalledProcessError:
        print("tfx-bsl does not install here, and is left out", file=sys.stderr)
        return ratios
    return [*ratios, ratio("load, tabular", "tfx-bsl decode", None, load, b.peer("tfx_bsl_decode", "tabular", "tfx-bsl"))]


def scaling(b: Bench, huge: bool) -> list[tuple[str, str, str]]:
    small, large, one_file = b.load_by_default("150 MB"), b.load_by_default("1.5 GB"), b.load_given_schema("tabular")
    version = b.record("version", lambda: measure([b.recbeam, "version", "--json"]), 11)
    sample = b.record("load by default, the sample", b.load_sample, 11)
    structs = b.record("bqio.Write, structs of 40 fields, separate serve", b.write_structs)
    rows = [
        ("bqio.Write: structs for each CPU-second, whole process", "", f"{structs.rate:,.0f}"),
        ("bqio.Write: speed of its encoder against adapt and dynamicpb", "", f"{struct_encoder_speedup():.0f}"),
        ("inspect: speed on two cores against one", "1.6 or more", f"{b.inspect({0}).wall / b.inspect({0, 1}).wall:.2f}"),
        ("load of one 1.5 GB file: cores busy", "2", f"{large.cpu / large.wall:.2f}"),
        ("load: CPU for 20,000 files against one", "2 or less", f"{b.load_given_schema('small files').cpu / one_file.cpu:.2f}"),
        ("load: CPU for 1.5 GB against 150 MB", "12 or less", f"{large.cpu / small.cpu:.1f}"),
        ("load: memory for 1.5 GB against 150 MB", "1.5 or less", f"{large.peak_mb / small.peak_mb:.2f}"),
        ("export: memory for 1.5 GB against 150 MB", "flat", f"{b.export('1.5 GB').peak_mb / b.export('150 MB').peak_mb:.2f}"),
        (
            "load of the sample, and starting the binary",
            "little more",
            f"{sample.wall * 1000:.0f} ms and {version.wall * 1000:.0f} ms",
        ),
    ]
    if huge:
        rows.append(
            ("load: memory for 10 GB, server included", "under 256 MB", f"{b.load_by_default('10 GB', runs=1).peak_mb:.0f} MB")
        )
    return rows


def table(header: str, rows: list[tuple[str, ...]]) -> str:
    names = header.split(" | ")
    return "\n".join(f"| {' | '.join(row)} |" for row in [names, ["---"] * len(names), *rows]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="report the median of this many runs (default 3)")
    parser.add_argument("--chart", type=Path, help="also draw the ratios in this SVG file")
    parser.add_argument("--json", type=Path, help="also save every measurement in this file")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="recbeam-bench") as scratch:
        huge = shutil.disk_usage(scratch).free > 32e9
        if not huge:
            print("the 10 GB load needs 32 GB of free disk, and is left out", file=sys.stderr)
        b = Bench(Path(scratch), args.runs)
        ratios, others = speed(b), scaling(b, huge)
    print(
        table("recbeam | Against | Goal | Times as fast", [(r.ours, r.peer, str(r.goal or ""), f"{r.times:.2f}") for r in ratios])
    )
    print(table("Measure | Goal | Result", [*others]))
    measured: list[tuple[str, ...]] = [
        (title, f"{run.cpu:.2f}", f"{run.wall:.2f}", f"{run.peak_mb:.0f}", f"{run.rate:,.0f}")
        for title, run in sorted(b.results.items())
    ]
    print(table("Run | CPU s | Wall s | Peak MB | Records per CPU-second", measured))
    if args.chart:
        args.chart.write_text(chart.draw([r for r in ratios if r.peer != "bare Go loop"]))
    if args.json:
        args.json.write_text(json.dumps({title: [run.cpu, run.wall, run.peak_mb] for title, run in b.results.items()}, indent=1))


if __name__ == "__main__":
    main()
