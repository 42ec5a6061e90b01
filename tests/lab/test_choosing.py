"""Which of a user's jobs a login goes to, and what `status` says of them."""

import json
import re

import pytest

from node import ALL_GPUS

WHERE = "echo $SLURM_JOB_ID $(opens)"
HOG = "python3 -c 'bytearray(b\"x\") * (300 << 20)'"


@pytest.mark.usual
def test_of_several_jobs_the_one_in_use_is_taken_else_the_newest(node):
    node.job("alice")
    second = node.job("alice")
    assert node.run("alice", f"{WHERE}; setsid sleep 1001 >/dev/null 2>&1 &") == f"{second} nvidia1"
    assert node.audit()["why"] == "newest"
    third = node.job("alice")
    assert node.run("alice", f"{WHERE}; pkill -fx 'sleep 1001'") == f"{second} nvidia1"
    assert node.audit()["why"] == "in-use"
    node.until("! pgrep -u alice sshd")
    assert node.run("alice", WHERE) == f"{third} nvidia2"


def test_newest_goes_by_start_and_not_by_number(node):
    early = node.submit("alice", "--hold")
    node.job("alice")
    node.sh(f"scontrol release {early}")
    node.until(f"[ -e /run/lab/{early}.started ]")
    assert node.run("alice", "echo $SLURM_JOB_ID") == early


@pytest.mark.usual
def test_connection_from_a_job_on_this_node_lands_in_it_whatever_was_chosen(node):
    first = node.job("alice", script=f"""until [ -e go ]; do sleep 0.2; done
        for host in node1 ::1; do ssh $host '{WHERE}'; done >where; mv where where.done; exec sleep 1000""")
    second = node.job("alice")
    node.run("alice", f"gpu-adopt use {second}; touch /run/lab/go")
    node.until("[ -e /run/lab/where.done ]")
    assert node.sh("cat /run/lab/where.done").splitlines() == [f"{first} nvidia0"] * 2
    assert node.audit()["why"] == "source"


@pytest.mark.usual
def test_use_holds_until_it_is_cleared_or_that_job_ends(node):
    first = node.job("alice", options="--job-name='my notebook'")
    second = node.job("alice")
    third = node.job("alice")
    assert f"go to job {first}" in node.run("alice", "gpu-adopt use 'my notebook'; setsid sleep 1001 &>/dev/null &")
    assert [node.run("alice", WHERE, method) for method in ("publickey", "keyboard-interactive")] == [
        f"{first} nvidia0"] * 2
    assert node.audit()["why"] == "use"
    assert node.greeting("alice")[0].startswith(f"You are in job {first} (chosen with `gpu-adopt use`) with GPU 0,")
    node.run("alice", "gpu-adopt use --clear")
    assert node.run("alice", f"{WHERE}; gpu-adopt use {second} >/dev/null") == f"{third} nvidia2"
    assert node.run("alice", WHERE) == f"{second} nvidia1"
    node.cancel(second)
    assert node.run("alice", WHERE) == f"{third} nvidia2"
    node.until("[ ! -L /run/gpu-adopt/use/1000 ]")


def test_use_only_ever_chooses_among_ones_own_jobs(node):
    bobs = node.job("bob")
    first, second = (node.job("alice", options=f"--job-name={name}") for name in ("twin", "twin"))
    pending = node.submit("alice", "--hold")
    for word in (bobs, pending, "twin", "none"):
        result = node.ssh("alice", f"gpu-adopt use {word}")
        listed = re.findall(r"^  (\d+)  twin$", result.stderr, re.MULTILINE)
        assert (result.returncode, listed) == (1, [] if word == "none" else [first, second])

    choice = "/run/gpu-adopt/use/1000"
    for user, trap in (("alice", f"ln -s {bobs}"), ("alice", "ln -s none"), ("alice", "mkfifo"),
                       ("alice", "truncate -s 1T"), ("bob", f"ln -s {first}")):
        node.sh(f"rm -f {choice}; runuser -u {user} -- {trap} {choice}")
        assert node.run("alice", WHERE) == f"{second} nvidia2"


def test_admins_use_none_gives_an_audited_shell_outside_the_job(node):
    job = node.job("admin")
    assert node.run("admin", "opens; gpu-adopt use none >/dev/null") == "nvidia0"
    assert "gpu-adopt use --clear" in node.greeting("admin")[0]
    assert node.run("admin", "opens; gpu-adopt use --clear") == ALL_GPUS
    assert (node.audit()["result"], node.audit()["reason"], node.audit()["job"]) == ("admin", "use-none", job)
    assert node.opens("admin") == "nvidia0"


@pytest.mark.usual
def test_status_shows_jobs_and_servers(node):
    first = node.job("alice", options="--mem=300 --time=90 --job-name=$'a\\e[2J\\njob 9'")
    second = node.job("alice", gpus=2, options="--job-name=train --time=3-0")
    node.job("bob")
    output = node.run("alice", f"{HOG}; tmux new -d; gpu-adopt status --json; gpu-adopt status")
    report, *text = output.splitlines()
    report = json.loads(report)
    assert (report["current"], [(server["kind"], server["job"]) for server in report["servers"]]) == (
        second, [("tmux", second)])
    assert [(job["id"], job["current"], job["gpus"], job["oom_kills"], job["limits"]) for job in report["jobs"]] == [
        (first, False, "0", 0, "1 CPU, 300 MiB of memory"), (second, True, "1,2", 1, "1 CPU, 200 MiB of memory")]
    assert 80 * 60 < report["jobs"][0]["seconds_left"] <= 90 * 60
    assert 0 < report["jobs"][1]["memory_bytes"] <= 200 << 20
    assert text[0] == f"This shell is in job {second} on node1."
    assert re.match(rf"{first} +a\\x1b\[2J\\x0ajob 9 +no +running +0 +\d+ MiB +0 +1:[23]\d:\d\d ", text[3])
    assert re.match(rf"{second} +train +yes +running +1,2 +\d+ MiB +1 +[23]d \d+:\d\d:\d\d ", text[4])
    assert re.fullmatch(rf"tmux +\d+ +{second}", text[-1])
