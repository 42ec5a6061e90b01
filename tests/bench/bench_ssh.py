"""Whole logins and copies, from a client outside the node."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from client import Client
from node import Node
from timing import ROUNDS, THEIRS, heading, row

COPY_BYTES = 200 * 1000 * 1000


def seconds_of(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


def log_in(node: Node, at_once: int) -> None:
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(lambda _: node.run("alice", "true"), range(at_once)))


def bench_ssh(node: Node) -> None:
    heading("`ssh NODE true`", "Logins at once", "pam_slurm_adopt, ms", "pam_gpu_adopt, ms", "Ratio")
    node.job("alice")
    node.sh(f"cp /etc/pam.d/sshd /root/ours; {{ cat /root/stock-sshd; echo '{THEIRS}'; }} >/root/theirs")
    for at_once, rounds in ((1, 2 * ROUNDS), (64, 3)):
        times: dict[str, list[float]] = {"theirs": [], "ours": []}
        for stack in ["theirs", "ours"] * rounds:
            node.sh(f"cp /root/{stack} /etc/pam.d/sshd; sleep {0.1 if at_once == 1 else 3}")
            times[stack].append(seconds_of(lambda: log_in(node, at_once)) * 1000)
        theirs, ours = median(times["theirs"]), median(times["ours"])
        row(str(at_once), f"{theirs:.0f}", f"{ours:.0f}", f"{theirs / ours:.2f}")


def bench_copy(node: Node) -> None:
    heading("Copying 200 MB into a job, the login included", "Through", "Seconds")
    job = node.job("alice")
    jump = ["-oProxyJump=gpu-login", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-q", "-lalice",
            f"-i{node.image.key}", "node1"]
    with Client(node, "alice") as client, tempfile.NamedTemporaryFile() as data:
        data.write(os.urandom(COPY_BYTES))
        data.flush()

        def copy(way: list[str]) -> None:
            with open(data.name, "rb") as source:
                count = subprocess.check_output([str(client.program), *way, "wc -c"], stdin=source,
                                                env=client.environment)
            if int(count) != COPY_BYTES:
                raise RuntimeError(f"{int(count)} bytes arrived")

        times = [seconds_of(lambda: copy(way)) for way in [jump, [f"{job}.gpu"]] * 3]
    row("ProxyJump", median(times[0::2]))
    row("`gpu-adopt connect`", median(times[1::2]))
