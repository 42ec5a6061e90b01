"""gpu-adopt gpus, inspect and run."""

import json
import subprocess

import pytest

from node import ALL_GPUS, UNCONSTRAINED, Site

# /dev/full's numbers: a stand-in with a driver behind it, which can therefore be held open.
OPENABLE = Site(cgroup=UNCONSTRAINED.cgroup, gres="gpu:2", gres_conf="Name=gpu File=/dev/lab-gpu0,/dev/nvidia1\n",
                devices={"lab-gpu0": "1 7"})


@pytest.mark.usual
def test_gpus_lists_files_and_holders(node):
    job = node.job("alice", gpus=2)
    gpus = json.loads(node.sh("gpu-adopt gpus --json"))["gpus"]
    assert [(gpu["index"], gpu["files"], gpu["jobs"]) for gpu in gpus] == [
        (index, [f"/dev/nvidia{index}"], [job] if index < 2 else []) for index in range(4)]
    assert node.sh("gpu-adopt gpus").splitlines()[1].split() == ["0", "-", "/dev/nvidia0", "-", "-", job]


@pytest.mark.site(UNCONSTRAINED)
def test_controller_is_asked_once_for_each_user_and_not_again_once_it_has_failed(node):
    def ask(command, prefix=""):
        report = json.loads(node.sh(f"install -m 666 /dev/null /run/lab/asked; {prefix} gpu-adopt {command} --json"))
        return {job["id"]: job["gpus"] for job in report["jobs"]}, node.sh("grep -c gres /run/lab/asked")

    first, bobs, second = node.job("alice"), node.job("bob"), node.job("alice", gpus=2)
    node.change("cp /usr/libexec/gpu-adopt/slurm-query /usr/local/bin/real", "rm /usr/local/bin/real")
    node.replace_helper("slurm-query", 'echo $1 >>/run/lab/asked; exec /usr/local/bin/real "$@"')
    assert ask("inspect") == ({first: [0], bobs: [1], second: [2, 3]}, "2")
    assert ask("status", "setpriv --reuid=alice") == ({first: "0", second: "2,3"}, "1")
    node.write("/usr/local/bin/real", "#!/bin/sh\necho it is down; exit 1\n", "755")
    assert ask("inspect") == ({first: [], bobs: [], second: []}, "1")
    assert node.sh("gpu-adopt inspect").count("cannot ask slurmctld: it is down") == 3


def test_asking_about_another_node_does_not_mislead_logins(node):
    node.job("alice")
    node.change("echo NodeName=cpu1 >>/etc/slurm/slurm.conf", "sed -i /cpu1/d /etc/slurm/slurm.conf")
    assert json.loads(node.sh("gpu-adopt gpus --json --node cpu1"))["gpus"] == []
    node.run("alice", "true")
    assert node.audit()["gpus"] == "0"


@pytest.mark.usual
def test_inspect_shows_limits_logins_and_what_really_opens(node):
    node.job("bob")
    job = node.job("alice", gpus=2, options="--mem=300")
    with subprocess.Popen(node.ssh_command("alice") + ["exec sleep 1001"], stdin=subprocess.DEVNULL) as login:
        node.until("pgrep -fx 'sleep 1001'")
        sshd = node.sh("pgrep -u alice sshd")
        report = json.loads(node.sh("gpu-adopt inspect --json"))
        table, detail = node.sh("gpu-adopt inspect"), node.sh(f"gpu-adopt inspect {job}")
        login.kill()

    seen = report["jobs"][1]
    cgroups, cpus = seen.pop("cgroups"), seen.pop("cpus")
    files = ["/dev/nvidia1", "/dev/nvidia2"]
    assert seen == {"id": job, "user": "alice", "state": "running", "memory_mib": 300, "gpus": [1, 2],
                    "enforcer": "slurm", "opens": files, "logins": [int(sshd)], "login_enforcer": "slurm",
                    "login_opens": files, "problem": None}
    assert report["strays"] == [] and cpus in ("0", "1")
    assert table.splitlines()[2].split() == [
        job, "alice", "running", cpus, "300", sshd, "1,2", "slurm", ",".join(files)]
    assert cgroups and all(cgroup in detail for cgroup in cgroups)
    assert node.attempt("gpu-adopt inspect 999999").returncode == 1


@pytest.mark.core
def test_inspect_sees_the_denials_that_devices_list_hides(node):
    if not node.suite.cgroup_v1:
        pytest.skip("devices.list belongs to cgroup v1")
    job = node.job("alice")
    assert node.sh(f"cat /sys/fs/cgroup/devices/slurm*/uid_1000/job_{job}/devices.list") == "a *:* rwm"
    seen = json.loads(node.sh("gpu-adopt inspect --json --pid $(pgrep -u alice -x sleep)"))
    assert (seen["job"], seen["opens"]) == (job, ["/dev/nvidia0"])


@pytest.mark.site(OPENABLE)
def test_inspect_names_processes_that_hold_another_jobs_gpu(node):
    owner = node.job("alice", script="exec sleep 1000 </dev/lab-gpu0")
    thief = node.job("bob", script="exec sleep 1000 </dev/lab-gpu0")
    node.sh("cp /bin/sleep \"$(printf '/tmp/a\\033[2J')\"; "
            "setsid setpriv --reuid=carol /tmp/a* 1000 </dev/lab-gpu0 >/dev/null 2>&1 &")
    node.until("pgrep -u carol")
    report = json.loads(node.sh("gpu-adopt inspect --json"))
    assert [(stray["user"], stray["job"], stray["file"], stray["owners"]) for stray in report["strays"]] == [
        ("bob", thief, "/dev/lab-gpu0", [owner]), ("carol", None, "/dev/lab-gpu0", [owner])]
    assert (report["jobs"][1]["enforcer"], len(report["jobs"][1]["opens"])) == ("none", 5)
    table = node.sh("gpu-adopt inspect")
    assert "carol" in table and "\033" not in table


@pytest.mark.usual
def test_run_limits_a_command_and_leaves_nothing(node):
    report = "sh -c 'echo $(id -un) $CUDA_VISIBLE_DEVICES $(opens); setsid sleep 1001 >/dev/null 2>&1 &'"
    assert node.sh(f"gpu-adopt run --gpus 0,2 -- {report}") == "root 0,1 nvidia0 nvidia2"
    assert node.sh(f"gpu-adopt run --gpus none --user bob -- {report}") == "bob"
    node.job("bob")
    job = node.job("alice", gpus=2)
    assert node.sh(f"gpu-adopt run --like {job} --user alice -- {report}") == "alice 0,1 nvidia1 nvidia2"
    assert node.attempt("pgrep -fx 'sleep 1001'; find /sys/fs/cgroup -name 'run-[0-9]*'").stdout == ""


def test_run_passes_on_exit_status_and_signals(node):
    def status(command):
        return node.sh(f"gpu-adopt run --gpus 1 -- {command} 2>/dev/null; echo $?")

    assert [status(command) for command in ("sh -c 'exit 7'", "sh -c 'kill -SEGV $$'", "no-such-command")] == [
        "7", "139", "127"]
    assert node.sh("""gpu-adopt run --gpus 1 -- sh -c 'trap "exit 9" TERM; : >/run/lab/in; sleep 1001 & wait' &
        until [ -e /run/lab/in ]; do sleep 0.1; done; kill -TERM $!; wait $!; echo $?
        find /sys/fs/cgroup -name 'run-[0-9]*'""") == "9"
    assert "this node has no GPU 4" in node.attempt("gpu-adopt run --gpus 4 -- true").stderr


def test_explained_commands_do_the_same_by_hand(node):
    if not node.suite.cgroup_v1:
        pytest.skip("--explain is for cgroup v1")
    job = node.job("alice")
    command = "--user bob -- sh -c 'echo \"it'\\''s\" $(id -un) $CUDA_VISIBLE_DEVICES $(opens)'"
    assert node.sh(f"gpu-adopt run --explain --gpus 1,3 {command} | sh -e") == "it's bob 0,1 nvidia1 nvidia3"
    assert node.sh(f"gpu-adopt run --explain --like {job} {command} | sh -e") == "it's bob 0 nvidia0"
    assert node.sh("find /sys/fs/cgroup -name 'by-hand*'") == ""


def test_run_and_inspect_pid_need_no_scheduler_nor_bpf_on_v1(node):
    node.change("systemctl stop slurmd; mv /etc/slurm /etc/slurm-away; rm -f /run/gpu-adopt/slurmd",
                "mv /etc/slurm-away /etc/slurm; systemctl start slurmd")
    without_bpf = "systemd-run -q --pipe --wait -p SystemCallFilter=~bpf" if node.suite.cgroup_v1 else ""
    node.write("/run/lab/inside", "opens; gpu-adopt inspect --json --pid $$\n")
    opened, report = node.sh(f"{without_bpf} gpu-adopt run --gpus 3 -- sh /run/lab/inside").splitlines()
    assert (opened, json.loads(report)["opens"], node.sh("opens")) == ("nvidia3", ["/dev/nvidia3"], ALL_GPUS)
