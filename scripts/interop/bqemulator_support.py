"""Runs bqemulator on loopback, with no use of the network. Needs only the standard library."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = "p"

# At boot bqemulator downloads DuckDB's spatial extension, unless the home folder has it already.
INSTALL_SPATIAL = """
import duckdb, duckdb_extension_spatial, pathlib
[file] = pathlib.Path(duckdb_extension_spatial.__file__).parent.glob(f"extensions/v{duckdb.__version__}/*.duckdb_extension")
duckdb.install_extension(str(file))
duckdb.load_extension("spatial")
"""


@dataclass
class Emulator:
    rest_url: str
    grpc_url: str

    @property
    def flags(self) -> list[str]:
        """The flags that point recbeam at the emulator."""
        endpoints = ["--bq_endpoint", f"{self.rest_url}/bigquery/v2/", "--bq_storage_endpoint", self.grpc_url]
        return ["--project", PROJECT, *endpoints, "--experiments=prism_disable_sdf_split"]

    def query(self, sql: str) -> list[list[Any]]:
        """Returns the rows of a query, each value as the REST API gives it: text, or None."""
        body = json.dumps({"query": sql, "useLegacySql": False}).encode()
        url = f"{self.rest_url}/bigquery/v2/projects/{PROJECT}/queries"
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        try:
            with urllib.request.urlopen(request, timeout=300) as reply:
                result = json.load(reply)
        except urllib.error.HTTPError as error:
            raise SystemExit(f"FAIL {sql}: {error.read().decode()}") from error
        if result.get("errors"):
            raise SystemExit(f"FAIL {sql}: {result['errors']}")
        return [[cell["v"] for cell in row["f"]] for row in result.get("rows", [])]


def _free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def _await_port(port: int, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.2)
    raise SystemExit("FAIL: bqemulator did not start")


@contextlib.contextmanager
def emulator(program: str | Path) -> Iterator[Emulator]:
    """Runs the bqemulator program of an environment that has scripts/requirements/bqemulator.txt."""
    # Requests that overlap can get each other's results from bqemulator, so recbeam must run one bundle at a time:
    # one core gives it one lane, and Emulator.flags stops Prism from splitting that.
    os.environ["GOMAXPROCS"] = "1"
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"HOME": home, "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false"}
        subprocess.run([Path(program).with_name("python"), "-c", INSTALL_SPATIAL], env=env, check=True)
        rest, grpc = _free_ports()
        command = [str(program), "start", "--rest-port", str(rest), "--grpc-port", str(grpc), "--log-level", "error"]
        with subprocess.Popen(command, env=env) as server:
            try:
                _await_port(rest, server)
                _await_port(grpc, server)
                yield Emulator(f"http://127.0.0.1:{rest}", f"http://127.0.0.1:{grpc}")
            finally:
                server.kill()
