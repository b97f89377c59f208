"""Time searches of a served store: idle, and while clients upsert and a dump and a large upsert run.

The people are generated in FOLDER, as for speed.py. It fails if a change is lost, or the dump is not of one moment.
With --beside, another binary's idle searches are timed too, in turns with the first one's.
"""

import argparse
import contextlib
import csv
import http.client
import json
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from speed import HERE, generate

CLIENTS = 8
BULK = 50_000
HELD_OUT = 20_000
ROUTE = "/api/v1/sources/people"

Row = dict[str, str]


@contextlib.contextmanager
def serving(hil: Path, store: Path) -> Iterator[str]:
    with subprocess.Popen([hil, "serve", store, "--port", "0", "--json"], stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            yield json.loads(server.stderr.readline())["url"].removeprefix("http://")
        finally:
            server.kill()


def ask(connection: http.client.HTTPConnection, route: str, row: Row) -> float:
    """Gives the seconds that it took."""
    body, started = json.dumps(row).encode(), time.perf_counter()
    connection.request("POST", f"{ROUTE}/{route}", body, {"Content-Type": "application/json"})
    with connection.getresponse() as response:
        answer = response.read()
    if response.status != 200:
        raise SystemExit(answer.decode())
    return time.perf_counter() - started


def searches(address: str, rows: list[Row], goes_on: Callable[[], bool] = lambda: False) -> list[float]:
    """Of each row once, and then for as long as it `goes_on`."""
    connection = http.client.HTTPConnection(address)
    times = [ask(connection, "search", row) for row in rows]
    while goes_on():
        times.append(ask(connection, "search", rows[len(times) % len(rows)]))
    return times


def client(address: str, rows: list[Row], is_done: threading.Event) -> tuple[list[float], list[str]]:
    """Searches all the time, and upserts on a second connection. Gives the keys that were acknowledged."""
    upserted = []
    with ThreadPoolExecutor(1) as pool:
        times = pool.submit(searches, address, rows[:100], lambda: not is_done.is_set())
        for row in rows:
            if is_done.is_set():
                break
            ask(http.client.HTTPConnection(address), "records", row)
            upserted.append(row["id"])
        return times.result(), upserted


def shown(name: str, times: list[float]) -> float:
    p99 = statistics.quantiles(times, n=100)[-1]
    print(f"| {name} | {len(times):,} | {1000 * statistics.median(times):.2f} ms | {1000 * p99:.1f} ms |")
    return p99


def write(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def store_command(hil: Path, *words: Any) -> dict[str, Any]:
    ran = subprocess.run(
        [hil, "store", *words, "--json"], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    return dict(json.loads(ran.stderr))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hil", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--beside", type=Path, metavar="HIL")
    parser.add_argument("--rules", type=Path, default=HERE / "people.hil", help="rules that both binaries can read")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--vocab", type=Path, default=HERE / "vocab.json")
    args = parser.parse_args()
    with (generate(args, args.records + BULK + HELD_OUT) / "records.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory(dir=args.folder) as name, contextlib.ExitStack() as servers:
        scratch, held_out = Path(name), rows[-HELD_OUT:]
        first, bulk = (
            write(scratch / "first.csv", rows[: args.records]),
            write(scratch / "bulk.csv", rows[args.records : -HELD_OUT]),
        )
        del rows
        binaries, addresses = [args.hil, *filter(None, [args.beside])], []
        for place, hil in enumerate(binaries):
            store_command(hil, "init", scratch / str(place), args.rules, "--input", f"people={first}")
            addresses.append(servers.enter_context(serving(hil, scratch / str(place))))
        print("| Searches | Count | Median | 99th percentile |\n|---|--:|--:|--:|")
        alone: list[list[float]] = [[] for _ in binaries]
        for start in range(0, 4000, 200):
            for times, address in zip(alone, addresses, strict=True):
                times += searches(address, held_out[start : start + 200])
        for hil, times in zip(binaries, alone, strict=True):
            shown(f"One client, idle: {hil.name}", times)
        under_load(args.hil, scratch / "0", addresses[0], held_out, bulk, args.records)


def under_load(hil: Path, store: Path, address: str, held_out: list[Row], bulk: Path, records: int) -> None:
    shares, is_done, dump = (
        [held_out[own::CLIENTS] for own in range(CLIENTS)],
        threading.Event(),
        bulk.with_name("dump.jsonl"),
    )
    with ThreadPoolExecutor(CLIENTS + 2) as pool:
        idle = [seconds for times in pool.map(lambda rows: searches(address, rows[:500]), shares) for seconds in times]
        clients = [pool.submit(client, address, rows, is_done) for rows in shares]
        dumping = pool.submit(store_command, hil, "dump", store, dump)
        upserting = pool.submit(store_command, hil, "upsert", store, "people", bulk)
        try:
            dumped, upserted = dumping.result(), upserting.result()
        finally:
            is_done.set()
        results = [own.result() for own in clients]
    idle_p99 = shown("Eight clients, idle", idle)
    loaded_p99 = shown(
        "Eight clients that also upsert, with a dump and the large upsert", [s for times, _ in results for s in times]
    )
    singles = sum(len(keys) for _, keys in results)
    print(f"\nThe ratio of the percentiles is {loaded_p99 / idle_p99:.1f}. There were {singles:,} single upserts.")
    print(f"The dump took {dumped['seconds']:.0f} s, and the large upsert {upserted['seconds']:.0f} s.")
    if store_command(hil, "verify", store)["records"] != records + BULK + singles:
        raise SystemExit("a change has been lost")
    store_command(hil, "restore", dump, dump.with_name("restored"))
    if store_command(hil, "verify", dump.with_name("restored"))["records"] != dumped["records"]:
        raise SystemExit("the dump is not of one moment")


if __name__ == "__main__":
    main()
