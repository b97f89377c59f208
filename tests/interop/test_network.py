"""A scheduler, two executors, S3 and the driver, each in a network namespace of its own and with its own /tmp.

The namespaces have no names and no way out, and they end with the test, even if that is killed.
"""

import contextlib
import ctypes
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import botocore.config
import pytest
from conftest import PASSWORD, Bucket, once_ready
from test_cluster import HEAVY, Cluster, files

# So many that most of the scoring is still to do after a second of it.
RECORDS = 10_000
NAMES = ["scheduler", "s3", "driver", "first", "second"]
ADDRESSES = {name: f"192.0.2.{number}" for number, name in enumerate(NAMES, 1)}
S3 = f"http://{ADDRESSES['s3']}:8333/"
LOGIN = {"aws_access_key_id": "steward", "aws_secret_access_key": PASSWORD}
VARIABLES = {"PATH": os.environ["PATH"], "TMPDIR": "/tmp", "HOME": "/tmp", "AWS_ENDPOINT_URL": S3}
VARIABLES |= {name.upper(): value for name, value in LOGIN.items()}

# A folder in memory covers both the test's folder and /tmp. The program is brought along, as it may be in /tmp.
# `cat` holds the namespaces until its input is closed.
HOLD = """mount -n -t tmpfs own "$1"; touch "$1/program"; mount -n --bind "$2" "$1/program"
mount -n --rbind "$1" /tmp; echo ready; exec cat"""


def wait_until(condition, process, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)


class Machine:
    def __init__(self, name, folder, stack):
        self.name, self.address, self.stack = name, ADDRESSES[name], stack
        self.log = folder / f"{name}.log"
        program = shutil.which(os.environ.get("WEED", "weed")) if name == "s3" else os.environ["HIL"]
        command = ["unshare", "--net", "--mount", "sh", "-ec", HOLD, "sh", folder, Path(program).resolve()]
        holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert holder.stdout.readline() == b"ready\n"
        self.pid, self.folder = holder.pid, Path(f"/proc/{holder.pid}/root/tmp")
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "env", "--chdir=/tmp"]

    def ip(self, *commands):
        subprocess.run([*self.enter, "ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True)

    def start(self, *arguments):
        """Each wrapper replaces itself with the next, so the process is the program's, and dies with pytest."""
        command = [*self.enter, "setpriv", "--pdeathsig=KILL", "./program", *arguments]
        with self.log.open("w") as log:
            self.process = self.stack.enter_context(subprocess.Popen(command, env=VARIABLES, stdout=log, stderr=log))
        self.stack.callback(self.process.kill)
        # pytest shows this if the test fails.
        self.stack.callback(lambda: print(f"--- {self.name}\n{self.log.read_text()[-5000:]}"))
        return self.process

    def wait_to_hear(self, pattern):
        wait_until(lambda: re.search(pattern, self.log.read_text()), self.process, 60)
        return re.search(pattern, self.log.read_text())

    def call(self, function):
        """On a thread that has joined this machine's network, so that the rest of pytest stays where it is."""

        def joined():
            with open(f"/proc/{self.pid}/ns/net") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            return function()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(joined).result()


@pytest.fixture
def machines(tmp_path):
    for program in ["ip", "unshare", "nsenter", "setpriv", "mount"]:
        if not shutil.which(program):
            pytest.skip(f"network namespaces need `{program}`")
    trial = "mount -n -t tmpfs own /tmp; ip link add name switch type bridge; ip link add type veth"
    tried = subprocess.run(
        ["unshare", "--net", "--mount", "sh", "-ec", trial], capture_output=True, text=True, check=False
    )
    if tried.returncode != 0:
        pytest.skip(f"cannot make network namespaces, which takes root: {tried.stderr.strip()}")

    with contextlib.ExitStack() as stack:
        hub, *others = machines = [Machine(name, tmp_path, stack) for name in NAMES]
        # The bridge is the scheduler's own interface, so it needs no further namespace.
        hub.ip("link add name eth0 type bridge")
        for own in others:
            hub.ip(
                f"link add name to-{own.name} type veth peer name eth0 netns {own.pid}",
                f"link set dev to-{own.name} master eth0 up",
            )
        for own in machines:
            own.ip(f"address add {own.address}/24 dev eth0", "link set dev eth0 up", "link set dev lo up")
        yield machines


def serve_s3(machine):
    identity = {"name": "steward", "credentials": [{"accessKey": "steward", "secretKey": PASSWORD}]}
    identity["actions"] = ["Admin", "Read", "Write", "List"]
    (machine.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    settings = f"server -dir=. -ip={machine.address} -master.telemetry=false -master.volumeSizeLimitMB=512"
    settings += " -volume.max=200 -volume.minFreeSpace=0 -s3 -s3.config=s3.json -s3.port.iceberg=0"
    server = machine.start(*settings.split())
    direct = botocore.config.Config(proxies={}, retries={"total_max_attempts": 1})
    client = boto3.client("s3", endpoint_url=S3, region_name="us-east-1", config=direct, **LOGIN)
    machine.call(lambda: once_ready(client.list_buckets, server))
    bucket = machine.call(lambda: Bucket(client, "records"))
    machine.call(lambda: once_ready(lambda: bucket.put("ready", bytes(100_000)), server))
    return bucket


class NetworkCluster(Cluster):
    def __init__(self, scheduler, executors):
        scheduler.start("cluster", "scheduler", "--bind", scheduler.address)
        self.url, self.executors = scheduler.wait_to_hear(r"the scheduler is at (\S+)\n")[1], []
        for own in executors:
            process = own.start("cluster", "executor", "--scheduler", self.url, "--bind", own.address, "--threads", "1")
            self.executors.append((process, own.wait_to_hear(r"the executor (\S+) has joined")[1]))


def test_an_executor_whose_link_is_cut_costs_only_time(hil, machines):
    scheduler, s3, driver, first, second = machines
    hil.write("heavy.hil", HEAVY)
    hil.write("t.csv", "id,block,n\n" + "".join(f"p{row},x,{row + 1}\n" for row in range(RECORDS)))
    with hil.start("run", "heavy.hil") as local:
        bucket = serve_s3(s3)
        assert local.wait() == 0, local.stderr.read()
    expected = files(hil.folder / "out")

    s3.call(lambda: bucket.put("t.csv", (hil.folder / "t.csv").read_bytes()))
    (driver.folder / "heavy.hil").write_text(re.sub(r"'(\S+\.csv)'", rf"'{bucket.url}/\1'", HEAVY))
    # No machine sees the driver's folder, or the test's.
    for own in machines:
        assert (own.folder / "heavy.hil").exists() == (own is driver)
        assert not Path(f"/proc/{own.pid}/root{hil.folder}/t.csv").exists()

    cluster = NetworkCluster(scheduler, [first, second])
    run = driver.start("run", "heavy.hil", "--json", "--cluster", cluster.url, "--work", f"{bucket.url}/work")
    wait_until(lambda: min(cluster.cpu_seconds()) >= 1, run, 300)
    # At the bridge's end, as when a cable is pulled. No connection is closed, so the others hear only silence.
    scheduler.ip(f"link set dev to-{first.name} down")
    assert any(key.startswith("work/") for key in s3.call(bucket.listing))
    assert run.wait(300) == 0

    written = s3.call(lambda: {key: bucket.get(key) for key in bucket.listing() if key.startswith(("out/", "work/"))})
    assert written == {f"out/{name}": content for name, content in expected.items()}
    summary = json.loads(driver.log.read_text())
    assert sum(own["pairs"] for own in summary["executors"]) == RECORDS * (RECORDS - 1) // 2

    # It had tasks of the running job, and was given up for its silence though it is alive.
    assert re.search(r"(?s)heartbeat timed out.*Reset [1-9]\d* tasks for running job", scheduler.log.read_text())
    assert first.process.poll() is None
