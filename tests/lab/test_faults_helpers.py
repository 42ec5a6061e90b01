"""Logins while a helper is missing, hangs or is killed, or the kernel refuses it a device program."""

from itertools import count

import pytest

from node import UNCONSTRAINED
from trial import BPF_COMMANDS, Trial

HANG = "sleep 1000"
HANG_IN_LOOK_UP = """rm -f /run/lab/passwd; mkfifo /run/lab/passwd
    exec unshare --mount sh -c "mount --bind /run/lab/passwd /etc/passwd && exec /root/helpers/fence-user $1\""""


def was_tampered(node):
    result = node.attempt("cat /run/lab/tampered && rm /run/lab/tampered")
    print("tampered with at", result.stdout.strip() or "no step")
    return result.returncode == 0


@pytest.mark.parametrize("helper", ["prepare-job", "watch-job"])
def test_login_is_refused_while_a_helper_is_missing(node, helper):
    trial = Trial(node)
    node.job("alice")
    node.replace_helper(helper, "")
    assert trial.refused("alice", f"cannot run /usr/libexec/gpu-adopt/{helper}")["reason"] == "enforcement"
    trial.root_gets_in()
    trial.nothing_is_left()


@pytest.mark.site(UNCONSTRAINED)
def test_helper_that_is_killed_takes_along_the_one_that_it_waits_for(node):
    trial = Trial(node)
    node.job("alice")
    node.replace_helper("slurm-query", "kill -KILL $PPID; exec sleep 1000")
    trial.refused("alice", "prepare-job was killed by signal 9")
    trial.nothing_is_left()


@pytest.mark.usual
def test_hanging_helper_is_killed_at_the_deadline(node):
    trial = Trial(node)
    job = node.job("alice")
    node.replace_helper("prepare-job", HANG)
    trial.refused("alice", "no answer from /usr/libexec/gpu-adopt/prepare-job")
    trial.root_gets_in()
    trial.mend()
    trial.confined("alice", job, "nvidia0")
    trial.nothing_is_left()


@pytest.mark.parametrize("how", ["kill", "hang"])
def test_prepare_job_fails_at_each_step(node, how):
    trial = Trial(node)
    for step in count(1):
        job = node.job("alice")
        trial.tamper("prepare-job", how, step)
        got_in = trial.confined_or_refused("alice", "nvidia0", "/prepare-job")
        trial.mend()
        # Either way the helper ends up killed. Its work is then taken up again, or else left to be swept up.
        if how == "hang":
            trial.confined("alice", job, "nvidia0")
        node.cancel(job)
        if not was_tampered(node):
            break
    assert got_in and step > 5
    trial.nothing_is_left()


def test_watch_job_is_killed_at_each_step(node):
    trial = Trial(node)
    for step in count(1):
        node.job("alice")
        trial.tamper("watch-job", "kill", step)
        trial.confined_or_refused("alice", "nvidia0", "could not confine")
        trial.end_jobs()
        node.until("! pgrep -x watch-job")
        trial.mend()
        trial.another_job_comes_and_goes()
        node.until("! pgrep -x watch-job")
        if not was_tampered(node):
            break
    assert step > 5
    trial.nothing_is_left()


def test_next_job_cleans_up_for_a_watcher_that_hangs(node):
    trial = Trial(node)
    job = node.job("alice")
    trial.confined("alice", job, "nvidia0")
    node.change("pkill -STOP -x watch-job", "pkill -CONT -x watch-job")
    node.cancel(job)
    trial.another_job_comes_and_goes()
    node.until(f"[ ! -e /run/gpu-adopt/jobs/{job} ] && ! grep users/1000 /proc/mounts", 20)
    trial.mend()
    trial.nothing_is_left()


@pytest.mark.parametrize("fault", ["", HANG, "kill -KILL $$"], ids=["missing", "hanging", "killed"])
def test_next_rule_chooses_the_job_if_find_source_fails(node, fault):
    trial = Trial(node)
    node.job("alice")
    newest = node.job("alice")
    node.replace_helper("find-source", fault)
    audit = trial.confined("alice", newest, "nvidia1")
    assert audit["why"] == "newest" and "find-source" in audit["detail"]
    trial.nothing_is_left()


@pytest.mark.site(UNCONSTRAINED)
@pytest.mark.parametrize("fault", ["", HANG, "kill -KILL $$"], ids=["missing", "hanging", "killed"])
def test_no_gpu_opens_if_slurm_query_fails(node, fault):
    trial = Trial(node)
    job = node.job("alice")
    node.replace_helper("slurm-query", fault)
    assert "slurm-query" in trial.confined("alice", job, "")["detail"]
    trial.nothing_is_left()


@pytest.mark.parametrize("fault", ["", HANG_IN_LOOK_UP, "kill -KILL $$"], ids=["missing", "hanging", "killed"])
def test_no_user_manager_starts_if_fence_user_fails(node, fault):
    trial = Trial(node)
    job = node.job("alice")
    node.replace_helper("fence-user", fault)
    node.change("true", "systemctl reset-failed")
    trial.confined("alice", job, "nvidia0")
    node.sh("! systemctl is-active user@1000")
    trial.root_gets_in()
    trial.nothing_is_left()


def refuse_bpf(trial, command):
    if trial.node.suite.cgroup_v1:
        pytest.skip("cgroup v1 has no device programs")
    trial.tamper("prepare-job", "bpf", BPF_COMMANDS[command])


@pytest.mark.site(UNCONSTRAINED)
def test_login_is_refused_while_our_filter_is_needed_and_the_kernel_refuses_it(node):
    trial = Trial(node)
    job = node.job("alice")
    for command, cause in [("load", "the kernel refused the eBPF device filter"),
                           ("attach", "cannot attach the eBPF device filter"),
                           ("query", "cannot list the eBPF programs")]:
        refuse_bpf(trial, command)
        trial.refused("alice", cause)
    trial.root_gets_in()
    trial.mend()
    trial.confined("alice", job, "nvidia0")
    trial.nothing_is_left()


@pytest.mark.parametrize("command", ["load", "attach"])
def test_slurms_filter_serves_alone_if_the_kernel_refuses_ours(node, command):
    trial = Trial(node)
    refuse_bpf(trial, command)
    assert trial.confined("alice", node.job("alice"), "nvidia0")["enforcer"] == "slurm"
    trial.nothing_is_left()
