#!/usr/bin/env python3
"""Load from and export to a real S3 server on loopback, and check the rows and the bytes fetched.

Usage: real_s3.py RECBEAM MINIO

Needs only Python's standard library, and MinIO's server:

    micromamba create -y -p DIR -c conda-forge minio-server    # MINIO is DIR/bin/minio
"""

import contextlib
import hashlib
import hmac
import http.client
import http.server
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HOST, REGION, USER, PASSWORD = "127.0.0.1", "us-east-1", "recbeam", "recbeam-test"
RECORDS, BLOCKS, SMALL_OBJECTS = 8000, 4, 1100  # a listing's page holds 1,000


def crc32c(data: bytes, crc: int = 0) -> int:
    crc ^= 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def masked(crc: int) -> bytes:
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def frame(payload: bytes, crc: int) -> bytes:
    length = struct.pack("<Q", len(payload))
    return length + masked(crc32c(length)) + payload + masked(crc)


def varint(n: int) -> bytes:
    return bytes([n]) if n < 0x80 else bytes([n & 0x7F | 0x80]) + varint(n >> 7)


def field(number: int, value: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(value)) + value


def example(name: bytes, kind: int, value: bytes) -> bytes:
    """An Example with one feature. Two of them, joined, are one Example with both."""
    return field(1, field(1, field(1, name) + field(2, field(kind, field(1, value)))))


def records(count: int) -> list[bytes]:
    """Each record has an id, and a whole TFRecord file to mislead a reader that starts in the middle."""
    decoy = example(b"id", 3, varint(10**9))
    head = example(b"nested", 1, frame(decoy, crc32c(decoy)) * 64)
    head_crc = crc32c(head)
    tails = (example(b"id", 3, varint(i)) for i in range(count))
    return [frame(head + tail, crc32c(tail, head_crc)) for tail in tails]


def put(port: int, path: str, body: bytes = b"") -> int:
    """Send a PUT under AWS Signature Version 4, and return its status."""
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    scope, digest = f"{now[:8]}/{REGION}/s3/aws4_request", hashlib.sha256(body).hexdigest()
    headers = {"host": f"{HOST}:{port}", "x-amz-content-sha256": digest, "x-amz-date": now}
    names = ";".join(headers)
    request = "\n".join(["PUT", path, "", *(f"{name}:{value}" for name, value in headers.items()), "", names, digest])
    key = f"AWS4{PASSWORD}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    headers["authorization"] = f"AWS4-HMAC-SHA256 Credential={USER}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=120)) as connection:
        connection.request("PUT", path, body, headers)
        return connection.getresponse().status


@contextlib.contextmanager
def minio(binary: str, folder: Path) -> Iterator[int]:
    """Run the server, with its console, update check and call-home off, until it has made the bucket `data`."""
    with socket.create_server((HOST, 0)) as free:
        port: int = free.getsockname()[1]
    env = {"HOME": str(folder), "MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD}
    env |= dict.fromkeys(["MINIO_BROWSER", "MINIO_UPDATE", "MINIO_CALLHOME_ENABLE"], "off")
    env["MINIO_CI_CD"] = "on"  # small buffers, and any disk will do
    server = subprocess.Popen([binary, "server", "--quiet", "--address", f"{HOST}:{port}", str(folder / "s3")], env=env)
    try:
        deadline = time.monotonic() + 180
        while True:
            with contextlib.suppress(OSError):
                if put(port, "/data") == 200:
                    break
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("the S3 server did not start")
            time.sleep(0.2)
        yield port
    finally:
        server.kill()
        server.wait()


class Meter(http.server.ThreadingHTTPServer):
    """A proxy that counts the bytes of ranged downloads, and can break some of them off half-way."""

    def __init__(self, upstream: int) -> None:
        super().__init__((HOST, 0), Relay)
        self.upstream, self.lock = upstream, threading.Lock()
        self.fetched = self.drops_left = 0

    def pass_on(self, size: int) -> int:
        """Return how much of a download to send."""
        with self.lock:
            if self.drops_left > 0 and size > 100_000:
                self.drops_left -= 1
                size //= 2
            self.fetched += size
        return size


class Relay(http.server.BaseHTTPRequestHandler):
    server: Meter

    def relay(self) -> None:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.server.upstream, timeout=120)) as upstream:
            upstream.request(self.command, self.path, headers=dict(self.headers))
            response = upstream.getresponse()
            body = response.read()
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[: self.server.pass_on(len(body))] if response.status == 206 else body)

    do_GET = do_HEAD = relay


class Recbeam:
    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder

    def run(self, port: int, command: str, *flags: str, password: str = PASSWORD) -> subprocess.CompletedProcess[str]:
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "AWS_EC2_METADATA_DISABLED": "true"}
        env |= {"AWS_ENDPOINT_URL": f"http://{HOST}:{port}", "AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": password}
        argv = [self.binary, command, f"--data_dir={self.folder / 'tables'}", *flags]
        return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=600, check=False)

    def output(self, port: int, command: str, *flags: str) -> str:
        done = self.run(port, command, *flags)
        if done.returncode != 0:
            sys.exit(f"recbeam {command} {' '.join(flags)} failed:\n{done.stderr}")
        return done.stdout

    def load(self, port: int, table: str, count: int, *flags: str) -> Any:
        """Load, check that the table has each id below count once, and return the summary."""
        summary = json.loads(self.output(port, "load", f"--table={table}", "--json", "--quiet", *flags))
        rows = self.output(port, "show", f"--table={table}", "--format=jsonl").splitlines()
        expect(sorted(json.loads(row)["id"] for row in rows) == list(range(count)), f"{table} has each of {count} ids once")
        return summary


def expect(holds: bool, claim: str) -> None:
    print("ok  " if holds else "FAIL", claim, flush=True)
    if not holds:
        sys.exit(1)


def check_split_object(recbeam: Recbeam, port: int) -> None:
    data = b"".join(records(RECORDS))
    expect(put(port, "/data/big.tfrecord", data) == 200, f"stored an object of {len(data)} bytes")
    with Meter(port) as meter:
        threading.Thread(target=meter.serve_forever, daemon=True).start()
        meter.drops_left = 3
        flags = ["--input=s3://data/big.tfrecord", f"--split_size={len(data) // BLOCKS + 1}"]
        # A runner's dynamic split would fetch more, by an amount that depends on timing.
        summary = recbeam.load(meter.server_port, "s3.big", RECORDS, *flags, "--experiments=prism_disable_sdf_split")
        meter.shutdown()
    expect(summary["ranges"] == BLOCKS, f"it was read in {summary['ranges']} ranges")
    expect(meter.drops_left == 0, "three downloads broke off and were resumed")
    passes = meter.fetched / len(data)
    expect(2 < passes < 2.9, f"probing, inference and loading fetched it {passes:.2f} times in all")


def check_listing(recbeam: Recbeam, port: int) -> None:
    objects = {f"/data/many/part-{i:05}": record for i, record in enumerate(records(SMALL_OBJECTS))}
    objects |= {"/data/many/empty-folder/": b"", "/data/many/_SUCCESS": b""}
    with ThreadPoolExecutor(8) as pool:
        expect(set(pool.map(lambda path: put(port, path, objects[path]), objects)) == {200}, "stored the small objects")
    summary = recbeam.load(port, "s3.many", SMALL_OBJECTS, "--input=s3://data/many")
    expect(summary["skipped_files"] == ["s3://data/many/_SUCCESS"], "the marker was passed over")


def check_export(recbeam: Recbeam, port: int) -> None:
    recbeam.output(port, "export", "--table=s3.big", "--output=s3://data/out/a b", "--quiet")
    recbeam.load(port, "s3.again", RECORDS, "--input=s3://data/out")


def check_refusals(recbeam: Recbeam, port: int) -> None:
    for url, password, word in [("s3://absent/x", PASSWORD, "bucket"), ("s3://data/big.tfrecord", "wrong", "403")]:
        done = recbeam.run(port, "load", "--table=s3.none", f"--input={url}", "--quiet", password=password)
        expect(done.returncode == 1 and url in done.stderr and word in done.stderr, f"refused: {done.stderr.strip()}")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder, minio(sys.argv[2], Path(folder)) as port:
        recbeam = Recbeam(sys.argv[1], Path(folder))
        for check in (check_split_object, check_listing, check_refusals, check_export):
            check(recbeam, port)


if __name__ == "__main__":
    main()
