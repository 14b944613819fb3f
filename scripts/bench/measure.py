"""Runs processes, measures them, and checks what they found."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Argv = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    cpu: float  # user and system seconds, over all threads
    wall: float
    peak_mb: float
    found: dict[str, Any]  # the JSON that the process printed

    @property
    def rate(self) -> float:
        """Records for each CPU-second."""
        return int(self.found.get("records", self.found.get("rows", 1))) / self.cpu


def measure(argv: Argv, cores: set[int] | None = None) -> Run:
    """Measure a whole process. If it reports cpu and wall itself, as peers do to leave start-up out, those count."""
    pin = (lambda: os.sched_setaffinity(0, cores)) if cores else None
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        began = time.perf_counter()
        process = subprocess.Popen(argv, stdout=stdout, stderr=stderr, preexec_fn=pin)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode != 0:
            raise SystemExit(f"{' '.join(map(str, argv))} failed:\n{stderr.read().decode()[-2000:]}")
        found = json.loads(stdout.read().splitlines()[-1])
    return Run(found.get("cpu", usage.ru_utime + usage.ru_stime), found.get("wall", wall), usage.ru_maxrss / 1024, found)


def median(runs: int, once: Callable[[], Run]) -> Run:
    return sorted((once() for _ in range(runs)), key=lambda run: run.cpu)[runs // 2]


def verify(what: str, found: dict[str, Any], truth: dict[str, int]) -> None:
    for key in truth.keys() & found.keys() | {"records"}:
        if found.get(key) != truth[key]:
            raise SystemExit(f"{what}: {key} is {found.get(key)}, want {truth[key]}")


@contextmanager
def server(recbeam: Path, scratch: Path) -> Iterator[list[str]]:
    """Run recbeam serve over a fresh folder, and give the flags that reach it."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        argv: Argv = [recbeam, "serve", "--json", "--port=0", "--grpc_port=0", "--data_dir", folder]
        with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout
                yield [f"--{name}={url}" for name, url in json.loads(process.stdout.readline()).items()]
            finally:
                process.terminate()
