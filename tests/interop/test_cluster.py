"""A real scheduler and two executors, each a process of its own on loopback."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

REPOSITORY = Path(__file__).parents[2]
CUSTOMERS = REPOSITORY / "rules/customers"

# One block, whose pairs make several tasks of some seconds. The matcher has no short cut for the rule.
HEAVY_RECORDS = 5000
HEAVY = """load t from 't.csv' key id;
create link L from t a, t b block by block match using near: a.n % b.n = 4000;
create entity E from L; store L into 'out/links.csv'; store E into 'out/entities.csv';"""


class Cluster:
    def __init__(self, hil, stack):
        self.hil, self.stack, self.executors = hil, stack, []
        self.work = hil.folder / "work"
        self.scheduler, self.url = self.start(r"the scheduler is at (\S+)", "scheduler", "--port", "0")
        self.options = ["--cluster", self.url, "--work", self.work]

    def start(self, greeting, *arguments, **variables):
        process = self.stack.enter_context(self.hil.start("cluster", *arguments, TMPDIR=self.hil.folder, **variables))
        self.stack.callback(process.kill)
        found = re.search(greeting, process.stderr.readline())
        threading.Thread(target=self.drain, args=[os.dup(process.stderr.fileno())], daemon=True).start()
        return process, found[1]

    @staticmethod
    def drain(descriptor):
        with open(descriptor) as log:
            log.read()

    def add_executors(self, count, **variables):
        arguments = ["executor", "--scheduler", self.url, "--threads", "1"]
        self.executors += [self.start(r"the executor (\S+) has joined", *arguments, **variables) for _ in range(count)]
        return self

    def cpu_seconds(self):
        """Of each executor."""
        fields = [Path(f"/proc/{own.pid}/stat").read_text().rsplit(")")[-1].split() for own, _ in self.executors]
        return [(int(own[11]) + int(own[12])) / os.sysconf("SC_CLK_TCK") for own in fields]

    def wait_until_scoring(self, run):
        while min(self.cpu_seconds()) < 1:
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.02)


@pytest.fixture
def empty_cluster(hil):
    with contextlib.ExitStack() as stack:
        yield Cluster(hil, stack)


@pytest.fixture
def cluster(empty_cluster):
    return empty_cluster.add_executors(2)


def write_heavy(hil):
    hil.write("heavy.hil", HEAVY)
    hil.write("t.csv", "id,block,n\n" + "".join(f"p{row},x,{row + 1}\n" for row in range(HEAVY_RECORDS)))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_cases_give_what_one_machine_does(hil, cluster):
    cases = sorted([*(REPOSITORY / "tests/cases").iterdir(), *(REPOSITORY / "tests/pig").iterdir()])[::4]
    for case in cases:
        said = []
        for options in [[], cluster.options]:
            folder = shutil.copytree(case, hil.folder / "case")
            command = [
                Path(os.environ["HIL"]).resolve(),
                "run",
                "--quiet",
                next(folder.glob("script.*")).name,
                *options,
            ]
            ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            said.append((case.name, ran.returncode, ran.stdout, ran.stderr))
            shutil.rmtree(folder)
        assert said[0] == said[1]
    assert len(cases) > 30 and not cluster.work.exists()


def test_dedup_writes_the_same_files(hil, cluster):
    subprocess.run([sys.executable, "-B", REPOSITORY / "benches/make_people.py", "4000", "3", hil.folder], check=True)
    # Each file is a batch, so samples and the report's records come from several.
    header, *rows = (hil.folder / "records.csv").read_text().splitlines(keepends=True)
    (hil.folder / "people").mkdir()
    for part in range(8):
        (hil.folder / f"people/{part}.csv").write_text(header + "".join(rows[part::8]))
    hil.command("dedup", "people/*.csv", "-o", "local")
    hil.command("dedup", "people/*.csv", "-o", "spread", *cluster.options)
    assert files(hil.folder / "spread") == files(hil.folder / "local")


def test_link_and_fuse_work_through_s3(hil, bucket, empty_cluster):
    options = ["--cluster", empty_cluster.add_executors(2).url, "--work", f"{bucket.url}/work"]
    inputs = [CUSTOMERS / "crm.csv", CUSTOMERS / "billing.csv"]
    hil.command("link", *inputs, "-o", "local")
    hil.command("link", *inputs, "-o", f"{bucket.url}/out", *options)
    for name in ["golden.csv", "clusters.csv", "links.csv", "review.csv", "lineage.csv"]:
        assert bucket.get(f"out/{name}") == (hil.folder / "local" / name).read_bytes()
    fuse = ["fuse", f"{bucket.url}/out/clusters.csv", "--by", "entity_id"]
    assert hil.command(*fuse, *options).stdout == hil.command(*fuse).stdout
    assert not any(key.startswith("work/") for key in bucket.listing())


def test_a_heavy_block_is_shared_and_outlives_an_executor(hil, cluster):
    write_heavy(hil)
    hil.command("run", "heavy.hil")
    expected = files(hil.folder / "out")
    shutil.rmtree(hil.folder / "out")
    with hil.start("run", "heavy.hil", "--json", *cluster.options) as run:
        cluster.wait_until_scoring(run)
        cluster.executors[0][0].kill()
        summary = run.stderr.read()
        assert run.wait() == 0, summary
    assert files(hil.folder / "out") == expected
    assert sum(own["pairs"] for own in json.loads(summary)["executors"]) == HEAVY_RECORDS * (HEAVY_RECORDS - 1) // 2

    cluster.add_executors(1)
    summary = json.loads(hil.command("run", "heavy.hil", "--json", *cluster.options).stderr)
    pairs = {own["name"]: own["pairs"] for own in summary["executors"]}
    assert sorted(pairs) == sorted(name for _, name in cluster.executors[1:])
    assert min(pairs.values()) > 0.2 * sum(pairs.values())
    assert files(hil.folder / "out") == expected


def test_an_executor_that_freezes_costs_only_time(hil, cluster):
    write_heavy(hil)
    frozen = cluster.executors[0][0]
    with hil.start("run", "heavy.hil", *cluster.options) as run:
        cluster.wait_until_scoring(run)
        frozen.send_signal(signal.SIGSTOP)
        assert run.wait(180) == 0
    assert len((hil.folder / "out/links.csv").read_text().splitlines()) == 1 + 1000

    # Once it thaws, it joins again.
    frozen.send_signal(signal.SIGCONT)
    cluster.executors[1][0].terminate()
    assert cluster.executors[1][0].wait(20) == 0
    hil.write("r.hil", "select n * 2 as twice from [21] n")
    assert hil.command("run", "r.hil", *cluster.options).stdout == "twice\n42\n"


def test_ctrl_c_leaves_no_work_in_s3(hil, bucket, empty_cluster):
    write_heavy(hil)
    cluster = empty_cluster.add_executors(2)
    with hil.start("run", "heavy.hil", "--cluster", cluster.url, "--work", f"{bucket.url}/work") as run:
        cluster.wait_until_scoring(run)
        run.send_signal(signal.SIGINT)
        assert run.wait(15) == -signal.SIGINT
    time.sleep(2)
    assert bucket.listing() == []


def test_ctrl_c_cancels_the_job(hil, cluster):
    write_heavy(hil)
    with hil.start("run", "heavy.hil", *cluster.options) as run:
        cluster.wait_until_scoring(run)
        run.send_signal(signal.SIGINT)
        assert run.wait(5) == -signal.SIGINT
    time.sleep(1)
    before = sum(cluster.cpu_seconds())
    time.sleep(1)
    assert sum(cluster.cpu_seconds()) - before < 0.3
    assert not cluster.work.exists() and not (hil.folder / "out").exists()
    hil.write("r.hil", "select n * 2 as twice from [21] n")
    assert hil.command("run", "r.hil", *cluster.options).stdout == "twice\n42\n"


def test_a_scheduler_that_dies_ends_the_run(hil, cluster):
    write_heavy(hil)
    with hil.start("run", "heavy.hil", *cluster.options) as run:
        cluster.wait_until_scoring(run)
        cluster.scheduler.kill()
        assert run.wait(15) == 1 and f"cannot reach the scheduler {cluster.url}" in run.stderr.read()
    assert not cluster.work.exists() and not (hil.folder / "out").exists()


def test_an_executor_that_is_stopped_leaves_nothing(hil, cluster):
    for executor, _ in cluster.executors:
        executor.terminate()
        assert executor.wait(20) == 0
    assert list(hil.folder.glob("hil-executor-*")) == []


def refusal(hil, *arguments):
    hil.write("r.hil", "select 1 as one")
    started = time.monotonic()
    said = hil.command(*arguments, status=1).stderr
    assert time.monotonic() - started < 15
    return said


def test_a_scheduler_out_of_reach_is_named(hil):
    url = hil.unused_url("df")
    for arguments in [["run", "r.hil", "--cluster"], ["cluster", "executor", "--scheduler"]]:
        assert f"cannot reach the scheduler {url}: connection refused" in refusal(hil, *arguments, url)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        assert "no answer in 5 s" in refusal(hil, "run", "r.hil", "--cluster", f"df://127.0.0.1:{port}")
        assert "address already in use" in refusal(hil, "cluster", "scheduler", "--port", str(port))


def test_a_scheduler_without_executors_is_named(hil, empty_cluster):
    assert f"the scheduler {empty_cluster.url} has no executor" in refusal(hil, "run", "r.hil", *empty_cluster.options)


def test_a_work_folder_that_executors_cannot_see_is_named(hil, bucket, empty_cluster):
    _, name = empty_cluster.add_executors(1, AWS_SECRET_ACCESS_KEY="wrong").executors[0]
    said = refusal(hil, "run", "r.hil", "--cluster", empty_cluster.url, "--work", f"{bucket.url}/work")
    assert f"the executor {name} cannot see the work folder {bucket.url}/work/" in said

    # Each process finds its own working directory at this path.
    (hil.folder / "driver").mkdir()
    hil.folder = hil.folder / "driver"
    said = refusal(hil, "run", "r.hil", "--cluster", empty_cluster.url, "--work", "/proc/self/cwd")
    assert f"the executor {name} cannot see the work folder /proc/self/cwd/hil-work-" in said


def test_another_build_is_refused(hil, cluster):
    binary = Path(os.environ["HIL"]).read_bytes()
    version = hil.command("--version").stdout.split()[1]
    own = re.search(re.escape(version).encode() + rb"\+[0-9a-f]{12}", binary)[0]
    other = hil.folder / "other"
    other.write_bytes(binary.replace(own, own[:-12] + b"0" * 12))
    other.chmod(0o755)
    hil.write("r.hil", "select 1 as one")
    for arguments in [["run", "r.hil", "--cluster"], ["cluster", "executor", "--scheduler"]]:
        with hil.start(*arguments, cluster.url, binary=other) as run:
            assert run.wait(15) == 1
            mismatch = (
                f"version mismatch: the scheduler {cluster.url} is hil {own.decode()}, and this is hil {version}+000"
            )
            assert mismatch in run.stderr.read()
    other.unlink()


def tree(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_executors_read_and_encode_parts_as_one_machine_does(hil, cluster):
    rows = 300_000
    pyarrow.parquet.write_table(
        pyarrow.table({"id": range(rows), "text": [f"text {row * 7919 % rows}" for row in range(rows)]}),
        hil.folder / "t.parquet",
        row_group_size=50_000,
    )
    hil.write("copy.hil", "param out = 'local'; load t from 't.parquet' key id; store t into $out || '/t.parquet/';")
    hil.command("run", "copy.hil", "--param", "out=local")
    hil.command("run", "copy.hil", "--param", "out=spread", *cluster.options)
    assert tree(hil.folder / "spread") == tree(hil.folder / "local")
    parts = sorted((hil.folder / "spread/t.parquet").glob("part-*"))
    assert [pyarrow.parquet.read_metadata(part).num_rows for part in parts] == [131_072, 131_072, 37_856]
    assert pyarrow.parquet.read_table(parts[0].parent)["id"].to_pylist() == list(range(rows))
