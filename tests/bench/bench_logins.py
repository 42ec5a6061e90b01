"""What the module costs a login, beside pam_slurm_adopt and a lone cgroup move."""

import subprocess
from dataclasses import replace
from pathlib import Path

from node import MIG, UNCONSTRAINED, Node, Site, hooked
from pbs_jobs import pbs_jobs
from timing import Cost, fill, heading, interleave, net_cost, row, time_logins

FIRST_LOGINS = 7
MODULES = ["theirs", "ours", "move"]
PLOT = """
set terminal svg size 640,340 font "sans-serif,13" background "white"
set title "Cost of a login, under emulation"
set xlabel "Jobs on the node"
set ylabel "Milliseconds"
set yrange [0:*]
set key top left
set grid
plot $costs using 1:2 with linespoints lw 2 title "pam_slurm_adopt" noenhanced, \
     $costs using 1:3 with linespoints lw 2 title "pam_gpu_adopt" noenhanced, \
     $costs using 1:4 with lines dt 2 lc "gray30" title "One cgroup move"
"""


def start_table(node: Node, title: str) -> None:
    heading(f"{title}, {node.sh('sinfo --version')}", "Case", "pam_slurm_adopt, ms", "pam_gpu_adopt, ms",
            "One move, ms", "Ratio")


def report(case: str, costs: dict[str, Cost]) -> None:
    row(case, *(f"{costs[stack].milliseconds:.1f}" if stack in costs else "" for stack in MODULES),
        costs["theirs"].milliseconds / costs["ours"].milliseconds)


def compare(node: Node, case: str) -> dict[str, Cost]:
    costs = interleave(node, MODULES)
    report(case, costs)
    return costs


def first_logins(node: Node, case: str) -> None:
    """Each module gets new jobs of its own, in turn."""
    costs: dict[str, list[Cost]] = {"theirs": [], "ours": []}
    empty: list[Cost] = []
    for stack in list(costs) * FIRST_LOGINS:
        job = node.job("alice")
        times = time_logins(node, ["empty"] * 4 + [stack])
        empty.append(times[-2])
        costs[stack].append(times[-1])
        node.cancel(job)
    report(case, {stack: net_cost(own, empty) for stack, own in costs.items()})


def bench_targets(node: Node) -> None:
    start_table(node, "A login")
    node.job("alice")
    one_job = compare(node, "One job")
    report("A refusal", interleave(node, ["theirs", "ours"], "bob", "refused"))

    node.sh("echo 'NodeName=other[1-5000] CPUs=64 RealMemory=500000 State=FUTURE' >>/etc/slurm/slurm.conf")
    compare(node, "5,000 nodes in slurm.conf")
    node.sh("sed -i /^NodeName=other/d /etc/slurm/slurm.conf")

    fill(node, "bob", 40)
    compare(node, "40 jobs of other users")
    fill(node, "alice", 2, "--gres=gpu:1")
    compare(node, "The same, and the user has 3 jobs")
    node.sh("lab-reset")

    first_logins(node, "A job's first login")
    node.configure(hooked(UNCONSTRAINED))
    first_logins(node, "The same with slurm-hook")

    # Last, since newer kernels cannot turn it off again.
    node.configure(Site())
    node.job("alice")
    options = node.sh("findmnt -no FS-OPTIONS /sys/fs/cgroup")
    node.sh(f"mount -o remount,{options},favordynmods /sys/fs/cgroup")
    compare(node, "One job, `favordynmods`")
    node.sh(f"mount --options-mode ignore -o remount,{options} /sys/fs/cgroup")

    theirs, ours = one_job["theirs"].kibibytes, one_job["ours"].kibibytes
    row("Resident memory, KiB", f"{theirs:.0f}", f"{ours:.0f}", f"{one_job['move'].kibibytes:.0f}", theirs / ours)


def bench_scale(node: Node, plot: Path) -> None:
    start_table(node, "Larger nodes")
    node.job("alice")
    points, jobs = "", 1
    for wanted in (1, 50, 100, 200):
        if wanted > jobs:
            fill(node, "bob", wanted - jobs)
        jobs = wanted
        costs = compare(node, f"Jobs on the node: {jobs}")
        points += f"{jobs} {' '.join(str(costs[stack].milliseconds) for stack in MODULES)}\n"
    plot.write_bytes(subprocess.check_output("gnuplot", input=f"$costs <<END\n{points}END{PLOT}".encode()))

    for case, site in (("56 MIG instances", replace(MIG, cgroup=UNCONSTRAINED.cgroup)),
                       ("`jobacct_gather/cgroup`", Site(slurm={"JobAcctGatherType": "jobacct_gather/cgroup"}))):
        node.sh("lab-reset")
        node.configure(site)
        node.job("alice")
        compare(node, f"One job, {case}")


def bench_pbs(node: Node) -> None:
    heading("A login to a PBS job", "Jobs on the node", "First login, ms", "Later logins, ms", "One move, ms")
    for jobs in (1, 20, 200):
        with pbs_jobs(node, jobs - 1):
            *_, empty, first = time_logins(node, ["empty"] * 4 + ["ours"])
            costs = interleave(node, ["ours", "move"])
            row(str(jobs), first.milliseconds - empty.milliseconds, costs["ours"].milliseconds,
                costs["move"].milliseconds)
