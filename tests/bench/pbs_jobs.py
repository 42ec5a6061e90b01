"""The lab's stand-in for a PBS mom, with many jobs, for timing logins."""

import base64
import io
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from node import Node
from pbs_cluster import HOME, OURS, JobFile, StandIn

JOBS_DIR = f"{HOME}/mom_priv/jobs"


def files_of_bob(count: int) -> bytes:
    """A sister's files, which are the dearest: only an attribute names the owner. They are as long as real ones."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for number in range(count):
            file = JobFile(f"{100000 + number}.pbs.example", "bob", "(node2:ncpus=1)+(node1:ncpus=1:mem=1gb)",
                           "node2:15002/0+node1:15002/0", int(time.time()), fillers=32)
            data = file.encode()
            member = tarfile.TarInfo(f"{file.id}.JB")
            member.size, member.mode = len(data), 0o600
            tar.addfile(member, io.BytesIO(data))
    return archive.getvalue()


@contextmanager
def pbs_jobs(node: Node, others: int) -> Iterator[str]:
    """Makes the node a PBS sister with so many jobs of bob, and yields the id of one of alice's with one GPU.

    The node must have been enabled and reset. It is reset afterwards, which also ends its Slurm jobs.
    """
    try:
        mom = StandIn(node)
        node.sh(f"base64 -d | tar -C {JOBS_DIR} -xzm", base64.b64encode(files_of_bob(others)).decode())
        mom.use_hooks(OURS)
        yield mom.begin("alice", gpus=1)
    finally:
        node.sh("lab-reset")
