"""Logins while slurmstepd, slurmd, slurmctld, D-Bus or logind fails."""

import random
import struct
import subprocess

import pytest

from node import UNCONSTRAINED
from trial import Trial

STATE, UID, ADD_PID, X11, NAMESPACE = 5, 20, 22, 23, 26
RUNNING = 2


def words(*numbers):
    return struct.pack(f"{len(numbers)}i", *numbers).hex()


def answer(node, answers):
    node.write("/run/lab/answers", "".join(f"{request} {text}\n" for request, text in answers.items()))


def impersonate(trial, job):
    """From now on the job's extern step, with its own socket and pid, says what `answer` tells it to."""
    node = trial.node
    trial.install("impostor")
    answer(node, {})
    node.change(f"pid={node.keeper(job)}; kill -STOP $pid; setsid -f impostor $pid >/run/lab/impostor.out 2>&1",
                "pkill -KILL -f 'bin/imposto[r]'")
    node.until("[ -e /run/lab/impostor ]")


def test_stopped_step_keeps_out_only_its_owner_and_only_meanwhile(node):
    trial = Trial(node)
    own, other = node.job("alice"), node.job("bob")
    # One step is known from an earlier login when it stops, and the other is not.
    trial.confined("alice", own, "nvidia0")
    unseen = node.job("carol")
    node.sh(f"kill -STOP {node.keeper(own)} {node.keeper(unseen)}")
    assert trial.refused("alice", f"the slurmstepd of job {own} does not answer")["reason"] == "silent"
    trial.refused("carol", f"job {unseen}")
    trial.confined("bob", other, "nvidia1")
    trial.root_gets_in()
    trial.mend()
    trial.confined("carol", unseen, "nvidia2")
    trial.nothing_is_left()


@pytest.mark.usual
def test_step_that_answers_garbage_keeps_out_only_its_owner(node):
    trial = Trial(node)
    own, other = node.job("alice"), node.job("bob")
    impersonate(trial, own)
    answer(node, {"hello": random.Random(7).randbytes(4096).hex()})
    trial.confined("bob", other, "nvidia1")
    trial.refused("alice", f"job {own}")
    answer(node, {"hello": "."})
    trial.refused("alice", "no active jobs")
    trial.root_gets_in()
    trial.mend()
    trial.confined("alice", own, "nvidia0")
    trial.nothing_is_left()


def test_step_that_goes_wrong_in_the_midst_of_a_login(node):
    trial = Trial(node)
    job = node.job("alice")
    trial.confined("alice", job, "nvidia0")
    impersonate(trial, job)
    sound = {"hello": words(0x2600), UID: words(1000), STATE: words(RUNNING), ADD_PID: words(0), X11: words(0, 0),
             NAMESPACE: words(0)}
    for wrong, cause in [
        ({"hello": "."}, "no active jobs"),
        ({STATE: "02"}, "does not answer"),
        ({STATE: words(77)}, "does not answer"),
        ({X11: words(1, 2**31 - 1)}, "X11 display: Bad message"),
        ({NAMESPACE: words(1, 1)}, "namespaces: Bad message"),
    ]:
        answer(node, sound | wrong)
        trial.refused("alice", cause)
    # A login that can move itself does not wait for this answer.
    for wrong in (".", "00", words(-1)):
        answer(node, sound | {ADD_PID: wrong})
        trial.confined_or_refused("alice", "nvidia0", "slurmstepd")
    # It claims to have moved the login, and has not.
    answer(node, sound)
    trial.confined("alice", job, "nvidia0")
    trial.root_gets_in()
    trial.mend()
    trial.nothing_is_left()


def test_killed_step_takes_its_logins_along_and_nobody_elses(node):
    trial = Trial(node)
    own, other = node.job("alice"), node.job("bob")
    node.run("alice", "setsid sleep 1001 >/dev/null 2>&1 &")
    node.sh(f"kill -KILL {node.keeper(own)}")
    node.until("! pgrep -fx 'sleep 1001'", 10)
    trial.refused("alice", "no active jobs")
    trial.confined("bob", other, "nvidia1")
    trial.root_gets_in()
    trial.nothing_is_left()


def test_running_jobs_take_their_first_logins_without_slurmd_and_slurmctld(node):
    trial = Trial(node)
    first, second = node.job("alice"), node.job("bob")
    node.change("systemctl kill --kill-who=main -s KILL slurmctld; systemctl stop slurmd slurmctld",
                "systemctl start slurmctld slurmd")
    trial.confined("alice", first, "nvidia0")
    assert trial.refused("carol", "slurmd is not running")["reason"] == "no-scheduler"
    trial.root_gets_in()
    node.sh("systemctl start --no-block slurmctld slurmd")
    trial.confined("bob", second, "nvidia1")
    trial.mend()
    trial.refused("carol", "no active jobs")
    trial.nothing_is_left()


def test_logins_go_on_while_slurmd_and_slurmctld_restart_again_and_again(node):
    trial = Trial(node)
    jobs = {user: node.job(user) for user in ("alice", "bob", "carol")}
    node.change("systemd-run -qu lab-restarts sh -c 'while systemctl reset-failed; do "
                "systemctl restart slurmd slurmctld; done'",
                "systemctl stop lab-restarts; systemctl reset-failed; systemctl start slurmctld slurmd")
    for _ in range(4):
        for gpu, (user, job) in enumerate(jobs.items()):
            trial.confined(user, job, f"nvidia{gpu}")
    trial.root_gets_in()
    trial.mend()
    trial.nothing_is_left()


@pytest.mark.site(UNCONSTRAINED)
def test_no_gpu_opens_while_slurmctld_alone_knows_them_and_hangs(node):
    trial = Trial(node)
    job = node.job("alice")
    node.change("pkill -STOP -x slurmctld", "pkill -CONT -x slurmctld")
    assert "cannot ask slurmctld" in trial.confined("alice", job, "")["detail"]
    trial.root_gets_in()
    trial.mend()
    trial.confined("alice", job, "nvidia0")
    trial.nothing_is_left()


def hang(node, unit):
    pid = node.sh(f"systemctl show --value -p MainPID {unit}")
    node.change(f"kill -STOP {pid}", f"kill -CONT {pid}")


def test_hung_bus_delays_no_login_of_ours_and_refuses_a_timed_job(node):
    trial = Trial(node)
    job = node.job("alice")
    node.sh("sed -i /pam_systemd/d /etc/pam.d/common-session*")
    hang(node, "dbus")
    trial.confined("alice", job, "nvidia0")
    trial.root_gets_in()
    node.sh("cd /; echo touch /run/lab/ran | runuser -u bob -- at now 2>&1")
    node.until("journalctl --after-cursor=$(cat /run/lab/cursor) | grep -q 'user=bob result='")
    assert "cannot reach systemd" in trial.decision("bob", "refused")["detail"]
    trial.mend()
    trial.nothing_is_left()
    node.sh("! test -e /run/lab/ran")


@pytest.mark.parametrize("unit", ["dbus", "systemd-logind"])
def test_login_that_pam_systemd_gave_up_on_stays_in_its_job_when_logind_wakes(node, unit):
    trial = Trial(node)
    job = node.job("alice")
    hang(node, unit)
    # pam_systemd waits by a time-out of its own, of up to two minutes, for root too.
    command = ": >/run/lab/in; read; opens; echo $(</proc/self/cgroup)"
    with (subprocess.Popen(node.ssh_command("alice") + [command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                           text=True) as login,
          subprocess.Popen(node.ssh_command("root") + ["true"], stdin=subprocess.DEVNULL) as root):
        try:
            node.until("[ -e /run/lab/in ]", 240)
            assert root.wait(60) == 0
            assert trial.decision("alice", "adopted")["job"] == job
        finally:
            trial.mend()
        trial.root_gets_in()
        gpus, cgroups = login.communicate("\n", 60)[0].splitlines()
    assert gpus == "nvidia0" and "/step_extern" in cgroups
    trial.nothing_is_left()
