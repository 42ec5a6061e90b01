"""Timing PAM stacks and commands on a lab node, and printing the figures as Markdown."""

from pathlib import Path
from statistics import median
from typing import NamedTuple

from node import Node

ROUNDS = 21
THEIRS = "account required pam_slurm_adopt.so service=*"
STACKS = {
    "empty": "account required pam_permit.so\nsession required pam_permit.so\n",
    "theirs": f"{THEIRS}\nsession required pam_permit.so\n",
    "ours": "account required pam_gpu_adopt.so\nsession required pam_gpu_adopt.so\n",
    "move": "account required pam_permit.so\nsession required /root/one_move.so /sys/fs/cgroup/bench/cgroup.procs\n",
}


class Cost(NamedTuple):
    milliseconds: float
    kibibytes: float


def install(node: Node) -> None:
    for source, options in (("time_login.c", "-o /usr/local/bin/time-login"),
                            ("one_move.c", "-shared -fPIC -o /root/one_move.so")):
        node.sh(f"cc -O2 -x c {options} - -lpam", Path(__file__).with_name(source).read_text())
    for name, stack in STACKS.items():
        node.write(f"/etc/pam.d/bench-{name}", stack)
    node.sh("mkdir -p /sys/fs/cgroup/bench")
    node.enable()
    node.sh("lab-reset")


def time_logins(node: Node, stacks: list[str], user: str = "alice", outcome: str = "admitted") -> list[Cost]:
    """A login through each stack in turn, each in a fresh process, 100 ms apart."""
    lines = node.sh(f"for stack in {' '.join(stacks)}; do sleep 0.1; time-login bench-$stack {user}; done").split("\n")
    for stack, line in zip(stacks, lines):
        if line.split()[1] != (outcome if stack in ("ours", "theirs") else "admitted"):
            raise RuntimeError(f"{user} was {line.split()[1]} by {stack}")
    return [Cost(int(line.split()[0]) / 1000, int(line.split()[2])) for line in lines]


def net_cost(costs: list[Cost], empty: list[Cost]) -> Cost:
    return Cost(*(median(own) - median(base) for own, base in zip(zip(*costs), zip(*empty))))


def interleave(node: Node, stacks: list[str], user: str = "alice", outcome: str = "admitted") -> dict[str, Cost]:
    """The median cost of each stack over an empty one's, after a round that is not counted."""
    order = ["empty", *stacks]
    costs = time_logins(node, order * (ROUNDS + 1), user, outcome)[len(order):]
    return {stack: net_cost(costs[i::len(order)], costs[::len(order)]) for i, stack in enumerate(order)}


def time_command(node: Node, command: str) -> float:
    """The median milliseconds of five runs. Exit status 1 is a finding, and no failure to run."""
    times = node.sh(f"TIMEFORMAT=%R; for _ in 1 2 3 4 5; do time {command} >/dev/null 2>&1; "
                    "[ $? -le 1 ] || exit; done 2>&1")
    return median(map(float, times.split())) * 1000


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*("---" for _ in columns))


def row(*cells: str | float) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:.1f}" for cell in cells), "|", flush=True)


def fill(node: Node, user: str, count: int, options: str = "") -> None:
    """Starts that many more jobs, and waits until the node is calm."""
    started = "$(find /run/lab -name '*.started' | wc -l)"
    before = int(node.sh(f"echo {started}"))
    node.submit(user, f"--array=1-{count} --mem=50 {options}")
    node.until(f"sleep 1; [ {started} = {before + count} ]", 280)
    node.submitted += count
    node.sh("sleep 2")
