"""Time pushes through `unbraid serve` with durable state. Linux only.

python benchmarks/service.py [EXPORT] [--model fast accurate] [--rate 50] [--messages 1000]
"""

import argparse
import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from workload import COMMAND, cpu_clock, describe_machine, header, lines, row

from unbraid.models.folder import SHIPPED

# Enough to fill a window, so that a timed push costs what it does in a busy channel.
_WARM_UP = 140


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("export", nargs="?", type=Path, help="Take the lines from this chat.")
    parser.add_argument("--model", nargs="+", default=SHIPPED)
    parser.add_argument("--rate", type=float, default=50, help="Messages offered a second.")
    parser.add_argument("--messages", type=int, default=1_000)
    parser.add_argument("--channels", type=int, default=10)
    options = parser.parse_args()
    describe_machine()
    header("A durable push over HTTP", "Median", "95th percentile", "99th", "Mean CPU time")
    for model in options.model:
        serve(model, options)


def serve(model: str, options: argparse.Namespace) -> None:
    n_channels, n_warming = options.channels, _WARM_UP * options.channels
    chat = enumerate(lines(n_warming + options.messages, options.export))
    bodies = (
        json.dumps({"speaker": who, "text": text, "id": n, "channel": n % n_channels, "time": n})
        for n, (who, text) in chat
    )
    with tempfile.TemporaryDirectory() as folder:
        command = [*COMMAND, "serve", "--port", "0", "--speaker", "U9=helper"]
        command += ["--model", model, "--state", f"{folder}/state"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
            try:
                port = int(server.stderr.readline().rpartition(":")[2])
                connection = http.client.HTTPConnection("127.0.0.1", port)
                for body in islice(bodies, n_warming):
                    push(connection, body)
                row(f"`{model}`", *measure(connection, server.pid, list(bodies), options.rate))
            finally:
                server.terminate()


def push(connection: http.client.HTTPConnection, body: str) -> None:
    connection.request("POST", "/v1/messages", body.encode())
    response = connection.getresponse()
    if (answer := response.read()) and response.status != 200:
        sys.exit(f"refused: {answer.decode()}")


def measure(
    connection: http.client.HTTPConnection, pid: int, bodies: list[str], rate: float
) -> list[str]:
    """The server's CPU time is given too, since other programs lengthen only the wall time."""
    clock = cpu_clock(pid)
    walls, cpus, start = [], [], time.perf_counter()
    for number, body in enumerate(bodies):
        time.sleep(max(start + number / rate - time.perf_counter(), 0))
        wall, cpu = time.perf_counter(), time.clock_gettime(clock)
        push(connection, body)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.clock_gettime(clock) - cpu)
    cuts = statistics.quantiles(walls, n=100)
    return [f"{s * 1e3:.1f} ms" for s in (cuts[49], cuts[94], cuts[98], statistics.mean(cpus))]


if __name__ == "__main__":
    main()
