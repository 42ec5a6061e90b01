"""The commands and the hook, at the usual size and at ten times it."""

from dataclasses import replace
from statistics import median

from node import HOOK, MIG, UNCONSTRAINED, Node, Site, hooked
from timing import fill, heading, row, time_command

COMMANDS = {
    "status": "setpriv --reuid=alice --regid=alice --clear-groups gpu-adopt status",
    "gpus": "gpu-adopt gpus",
    "inspect": "gpu-adopt inspect",
    "doctor": "gpu-adopt doctor",
}
LARGE = replace(MIG, cgroup=UNCONSTRAINED.cgroup)


def bench_commands(node: Node) -> None:
    heading("The commands, ms", "Node", *(f"`{name}`" for name in COMMANDS))
    for case, site, jobs in (("4 GPUs, 4 jobs", Site(), 4), ("56 MIG instances, 40 jobs", LARGE, 40)):
        node.sh("lab-reset")
        node.configure(site)
        fill(node, "alice", jobs, "--gres=gpu:1")
        row(case, *(f"{time_command(node, command):.0f}" for command in COMMANDS.values()))


def timing_script(name: str) -> str:
    """Times the hook, in a real job, beside an empty shell script."""
    return f"""#!/bin/bash
        TIMEFORMAT=%R
        {{ time /etc/slurm/empty; time {HOOK}; }} 2>>/run/lab/{name}
        """


def bench_hook(node: Node) -> None:
    heading("slurm-hook, ms", "Node", "Empty Prolog", "Prolog", "Empty TaskProlog", "TaskProlog")
    files = {"empty": "#!/bin/sh\n", "prolog": timing_script("prolog"), "task": timing_script("task")}
    for case, site in (("4 GPUs", UNCONSTRAINED), ("56 MIG instances", LARGE)):
        node.sh("lab-reset")
        node.configure(hooked(replace(site, files=files), Prolog="/etc/slurm/prolog", TaskProlog="/etc/slurm/task"))
        for _ in range(5):
            node.cancel(node.job("alice"))
        times = [[float(word) * 1000 for word in node.sh(f"cat /run/lab/{name}").split()]
                 for name in ("prolog", "task")]
        row(case, *(f"{median(both[i::2]):.0f}" for both in times for i in (0, 1)))
