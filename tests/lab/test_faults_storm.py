"""SSH logins, 64 at a time, race jobs that start, are suspended, requeued and cancelled."""

import os
import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from trial import DEADLINE_MICROSECONDS, Trial

LOGINS = int(os.environ.get("GPU_ADOPT_LAB_LOGINS", 64))
AT_ONCE = 64

# The job, the inode of its cgroup, which tells its runs apart, the GPUs that open, and the step.
WHERE = r"""
    while IFS=: read -r _ controller path; do
        [[ $controller =~ ^(|freezer)$ && $path = */step_* ]] && cgroup=/sys/fs/cgroup/$controller$path
    done </proc/self/cgroup
    gpus=$(for gpu in /dev/nvidia[0-9]; do true <$gpu; done 2>&1)
    for gpu in 0 1 2 3; do [[ $gpus = *"nvidia$gpu: No such device"* ]] && open+=$gpu; done
    echo "job=$SLURM_JOB_ID run=$(stat -c %i ${cgroup%/step_*}) gpus=$open step=${cgroup#*/step_}"
"""
RUN = r"job=(\d+) run=(\d+) gpus=(\d) step="


def churn(node, user, logins):
    """Takes jobs through their lives until the logins are done. Each run gets as far as to say what is its own."""
    def done():
        return sum(login.done() for login in logins)

    def let_pass(count):
        goal = min(done() + count, LOGINS)
        while done() < goal:
            time.sleep(0.2)

    def await_run(job, number):
        node.until(f"[ $(grep -cs ^job= /run/lab/{job}.out) -ge {number} ] 2>/dev/null", 240)
        let_pass(8)

    while done() < LOGINS:
        job = node.submit(user, "--gres=gpu:1 --mem=1G --requeue --open-mode=append", f"{WHERE}\nexec sleep 1000")
        await_run(job, 1)
        node.sh(f"scontrol suspend {job}; sleep 3; scontrol resume {job}")
        let_pass(8)
        node.sh(f"scontrol requeuehold {job}")
        node.until(f"[ $(squeue --noheader --jobs={job} --format=%t) = PD ]", 240)
        # slurmd refuses a job's new credential in the very second in which it revoked the old.
        node.sh(f"sleep 2; scontrol release {job}; scontrol update jobid={job} starttime=now || true")
        await_run(job, 2)
        node.sh(f"scancel {job}")


def outcome(login, runs):
    if "job=" in login.stdout:
        seen = re.fullmatch(RUN + "extern.*\n", login.stdout)
        assert seen and seen.groups() in runs, login
        return "confined"
    assert login.returncode != 0, login
    said = re.search("Access denied by pam_gpu_adopt: (.*)", login.stdout + login.stderr)
    if said:
        return re.sub(r"\d+", "N", said[1].strip())
    return "killed with its job"


@pytest.mark.usual
def test_storm_of_logins_is_confined_or_refused_and_leaves_nothing(node):
    trial = Trial(node)
    node.job("bob")
    node.sh("sed -i /pam_motd/d /etc/pam.d/sshd")  # its scripts cost more than all the rest of a login
    users = ["alice", "carol"]
    logins = []

    def log_in(number):
        command = node.ssh_command(users[number % 2]) + [f"{WHERE}\nsleep 1001 >/dev/null 2>&1 &"]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)

    with ThreadPoolExecutor(AT_ONCE) as clients, ThreadPoolExecutor() as pool:
        churns = [pool.submit(churn, node, user, logins) for user in users]
        logins += [clients.submit(log_in, number) for number in range(LOGINS)]
        trial.root_gets_in()
        for finished in churns:
            finished.result()

    runs = set(re.findall(RUN, node.sh("cat /run/lab/*.out")))
    outcomes = Counter(outcome(login.result(), runs) for login in logins)
    audit = node.log("pam_gpu_adopt.*result=")
    # The deadline is not asserted: 64 logins on two emulated CPUs wait for a CPU longer than that.
    times = sorted(map(int, re.findall(r"microseconds=(\d+)", audit)))
    print(f"{len(runs)} runs of jobs; {sum(time > DEADLINE_MICROSECONDS for time in times)} of {len(times)} decisions "
          f"were late; median {times[len(times) // 2]}, longest {times[-1]} microseconds",
          *(f"{count} {text}" for text, count in outcomes.most_common()), sep="\n")
    # Slurm's extern step may crash on its way out, as it does after pam_slurm_adopt's logins.
    assert not [line for line in node.log(r"segfault\|general protection").splitlines() if "slurmstepd" not in line]
    assert 0 < outcomes["confined"] <= audit.count("result=adopted")
    assert audit.count("result=refused") + audit.count("result=adopted") == len(times)
    trial.nothing_is_left()
