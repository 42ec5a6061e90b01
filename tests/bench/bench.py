"""Times logins against pam_slurm_adopt's, the hook against an empty Prolog, and the commands, on one lab node."""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import median

from image import SUITES
from node import HOOK, MIG, UNCONSTRAINED, Node, Site, hooked, running_node

ROUNDS = 21
STACKS = {
    "empty": "account required pam_permit.so\nsession required pam_permit.so\n",
    "theirs": "account required pam_slurm_adopt.so service=*\nsession required pam_permit.so\n",
    "ours": "account required pam_gpu_adopt.so\nsession required pam_gpu_adopt.so\n",
}


def time_logins(node: Node, stacks: list[str], user: str, outcome: str) -> list[float]:
    """The milliseconds of a login through each stack in turn, each in a fresh process, 100 ms apart."""
    lines = node.sh(f"for stack in {' '.join(stacks)}; do sleep 0.1; time-login bench-$stack {user}; done").split("\n")
    for stack, line in zip(stacks, lines):
        if stack != "empty" and line.split()[1] != outcome:
            raise RuntimeError(f"{user} was not {outcome} by {stack}")
    return [int(line.split()[0]) / 1000 for line in lines]


def compare(node: Node, case: str, user: str = "alice", outcome: str = "admitted") -> None:
    times = time_logins(node, list(STACKS) * (ROUNDS + 1), user, outcome)[len(STACKS):]
    empty, theirs, ours = (median(times[i::len(STACKS)]) for i in range(len(STACKS)))
    print(f"| {case} | {theirs - empty:.1f} ms | {ours - empty:.1f} ms | {(theirs - empty) / (ours - empty):.1f} |",
          flush=True)


def first_logins(node: Node, case: str) -> None:
    times = []
    for _ in range(5):
        job = node.job("alice")
        empty, ours = time_logins(node, ["empty"] * 10 + ["ours"], "alice", "admitted")[-2:]
        times.append(ours - empty)
        node.cancel(job)
    print(f"| {case} | | {median(times):.1f} ms | |", flush=True)


def time_commands(node: Node, case: str) -> None:
    for command in ("status", "gpus", "inspect", "run --gpus 0 -- true"):
        times = node.sh(f"TIMEFORMAT=%R; for _ in 1 2 3 4 5; do time gpu-adopt {command} >/dev/null; done 2>&1")
        print(f"| `gpu-adopt {command}`, {case} | | {median(map(float, times.split())) * 1000:.0f} ms | |", flush=True)


def timing_script(name: str) -> str:
    """Times the hook, in a real job, beside an empty shell script."""
    return f"""#!/bin/bash
        TIMEFORMAT=%R
        {{ time /etc/slurm/empty; time {HOOK}; }} 2>>/run/lab/{name}
        """


def time_hook(node: Node, case: str, site: Site) -> None:
    files = {"empty": "#!/bin/sh\n", "prolog": timing_script("Prolog"), "task": timing_script("TaskProlog")}
    node.configure(hooked(replace(site, files=files), Prolog="/etc/slurm/prolog", TaskProlog="/etc/slurm/task"))
    first_logins(node, f"A job's first login with the hook, {case}")
    for name in ("Prolog", "TaskProlog"):
        times = [float(word) * 1000 for word in node.sh(f"cat /run/lab/{name}; rm /run/lab/{name}").split()]
        empty, hook = median(times[0::2]), median(times[1::2])
        print(f"| The hook as {name}, {case} | empty script: {empty:.0f} ms | {hook:.0f} ms | |", flush=True)


def bench_logins(node: Node) -> None:
    first_logins(node, "A job's first login")
    node.job("alice")
    compare(node, "One job")
    compare(node, "A refusal", "bob", "refused")
    time_commands(node, "one job")
    if not node.suite.cgroup_v1:
        options = node.sh("findmnt -no FS-OPTIONS /sys/fs/cgroup")
        node.sh(f"mount -o remount,{options},favordynmods /sys/fs/cgroup")
        compare(node, "One job, `favordynmods`")
        node.sh(f"mount --options-mode ignore -o remount,{options} /sys/fs/cgroup")

    node.change("seq -f 'NodeName=other%g CPUs=64 RealMemory=500000 State=FUTURE' 5000 >>/etc/slurm/slurm.conf",
                "sed -i /^NodeName=other/d /etc/slurm/slurm.conf")
    compare(node, "5,000 nodes in slurm.conf")
    node.sh("sed -i /^NodeName=other/d /etc/slurm/slurm.conf")

    for _ in range(40):
        node.job("bob", gpus=0)
    compare(node, "40 jobs of other users")
    node.job("alice")
    node.job("alice")
    compare(node, "The same, and the user has 3 jobs")
    time_commands(node, "43 jobs")
    node.sh("lab-reset")


def bench_hook(node: Node) -> None:
    time_hook(node, "4 GPUs", UNCONSTRAINED)
    time_hook(node, "56 MIG instances", replace(MIG, cgroup=UNCONSTRAINED.cgroup))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, default="trixie", help="the Debian suite to boot")
    with running_node(parser.parse_args().suite) as node:
        source = Path(__file__).with_name("time_login.c").read_text()
        node.sh("cc -O2 -x c -o /usr/local/bin/time-login - -lpam", source)
        for name, stack in STACKS.items():
            node.write(f"/etc/pam.d/bench-{name}", stack)
        print(f"| Case, on {node.sh('sinfo --version')} | pam_slurm_adopt | pam_gpu_adopt | Ratio |\n|---|---|---|---|")
        bench_logins(node)
        bench_hook(node)


if __name__ == "__main__":
    main()
