"""A login becomes part of its job."""

import os
import re
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from image import SUITES, Image
from node import ALL_GPUS
from trial import Trial

HOG = "python3 -c 'bytearray(b\"x\") * (%d << 20)'"


@pytest.mark.usual
def test_pam_slurm_adopt_on_a_stock_stack_opens_every_gpu(node):
    node.use_stock_stack("account required pam_slurm_adopt.so")
    node.job("alice")
    assert node.opens("alice") == ALL_GPUS


@pytest.mark.core
@pytest.mark.parametrize("method", ["publickey", "password", "keyboard-interactive"])
def test_login_opens_only_the_jobs_gpus(node, method):
    node.job("bob")
    job = node.job("alice", gpus=2)
    assert node.run("alice", "opens; echo $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES", method) == f"nvidia1 nvidia2\n{job} 0,1"
    audit = node.audit()
    assert int(audit.pop("microseconds")) > 0
    assert audit == {"user": "alice", "source": "10.0.2.2", "job": job, "why": "only", "gpus": "1,2",
                     "enforcer": "slurm", "result": "adopted"}


def test_works_without_pam_systemd(node):
    node.sh("sed -i /pam_systemd/d /etc/pam.d/common-session")
    node.job("alice")
    for method in ("publickey", "password", "keyboard-interactive"):
        assert node.run("alice", "opens; echo ${XDG_SESSION_ID:-no session}; test -O $XDG_RUNTIME_DIR",
                        method) == "nvidia0\nno session"


def test_the_two_plain_lines_work(node):
    node.use_stock_stack("account required pam_gpu_adopt.so", "session required pam_gpu_adopt.so")
    node.job("alice")
    assert node.opens("alice") == "nvidia0"
    assert "no active jobs" in node.refusal("bob")


def test_job_without_gpus_opens_none(node):
    node.job("alice", gpus=0)
    assert node.run("alice", "echo \"[$(opens)] [${CUDA_VISIBLE_DEVICES-unset}]\"") == "[] []"


def test_control_node_stays_open(node):
    node.job("alice")
    assert "No such device" in node.ssh("alice", ": <>/dev/nvidiactl").stderr


@pytest.mark.usual
def test_cpu_and_memory_limits_hold_and_the_login_is_killed_first(node):
    # The job is the larger of the two, so the kernel would otherwise choose it.
    job = node.job("alice", options="--mem=200",
                   script="python3 -c 'import time; a = bytearray(b\"x\") * (130 << 20); "
                          "open(\"/run/lab/full\", \"w\"); time.sleep(1000)'")
    node.until("[ -e /run/lab/full ]")
    assert node.run("alice", f"taskset -c 0,1 nproc; {HOG % 10}; echo $?; {HOG % 110}; echo $?") == "1\n0\n137"
    assert node.sh(f"squeue --noheader --jobs={job} --format=%T; pgrep -u alice -c python3") == "RUNNING\n1"


@pytest.mark.core
def test_login_ends_with_its_job_and_only_with_it(node):
    first = node.job("alice")
    node.run("alice", "setsid sleep 1001 >/dev/null 2>&1 &")
    node.suspend(first)  # so that the next login goes to the other job
    second = node.job("alice")
    login = subprocess.Popen(node.ssh_command("alice") + ["setsid sleep 1002 & sleep 1003"], stdin=subprocess.DEVNULL)
    node.until("pgrep -fx 'sleep 1003'")
    node.sh(f"scontrol resume {first}")

    node.cancel(second)
    assert login.wait(30) != 0
    assert node.sh("pgrep -a -f '^sleep 100[1-3]' | cut -d' ' -f2-") == "sleep 1001"
    node.cancel(first)
    assert node.attempt("pgrep -f '^sleep 100[1-3]'").stdout == ""


@pytest.mark.core
def test_slurm_knows_the_login(node):
    job = node.job("alice")
    pid, listing = node.run("alice", f"echo $$; scontrol listpids {job}; true").split("\n", 1)
    assert re.search(rf"^{pid} +{job} +(extern|4294967292)", listing, re.MULTILINE)


def test_limits_survive_a_daemon_reload(node):
    node.job("alice")
    with ThreadPoolExecutor() as pool:
        login = pool.submit(node.run, "alice", f""": >/run/lab/in; until [ -e /run/lab/reloaded ]; do sleep 0.2; done
            opens; nproc; {HOG % 300}; echo $?""")
        node.until("[ -e /run/lab/in ]")
        node.sh("systemctl set-property --runtime user-1000.slice MemoryMax=1G DeviceAllow='char-* rw'; "
                "systemctl daemon-reload; systemctl restart slurmd; systemctl revert user-1000.slice; "
                ": >/run/lab/reloaded")
        assert login.result() == "nvidia0\n1\n137"


@pytest.mark.usual
def test_runtime_directory_is_private_capped_and_goes_with_the_job(node):
    job = node.job("alice")
    directory = f"/run/gpu-adopt/users/1000/{job}"
    node.write("/run/lab/precious/file", "kept")
    assert node.run("alice", """cd $XDG_RUNTIME_DIR; ln -s /run/lab/precious link; mkfifo fifo; echo kept >note
        echo $PWD $TMUX_TMPDIR ${DBUS_SESSION_BUS_ADDRESS-unset} $(stat -c '%U %a' .) $(df -m --output=size .)"""
                    ) == f"{directory} {directory} unset alice 700 1M-blocks 256"
    node.until("! loginctl list-sessions | grep alice")
    assert node.run("alice", "cat $XDG_RUNTIME_DIR/note") == "kept"

    node.cancel(job)
    node.until(f"! pgrep -f 'watch-jo[b] {job}'", 10)
    assert node.sh("find /run/gpu-adopt/runtime /run/gpu-adopt/jobs -mindepth 1; grep gpu-adopt/users /proc/mounts;"
                   "find /sys/fs/cgroup -name 'logins-*'; cat /run/lab/precious/file") == "kept"


def test_what_a_killed_watcher_leaves_is_swept_up(node):
    job = node.job("alice")
    node.run("alice", "true")
    node.sh(f"pkill -KILL -f 'watch-jo[b] {job}'")
    node.cancel(job)
    assert node.sh("ls /run/gpu-adopt/runtime") == job
    other = node.job("bob")
    node.run("bob", "true")
    node.until(f"[ \"$(ls /run/gpu-adopt/runtime /run/gpu-adopt/jobs | grep -x '[0-9][0-9]*' | uniq)\" = {other} ]", 10)


def test_interactive_login_is_told_its_job(node):
    job = node.job("alice", gpus=2, options="--mem=1G")
    assert node.greeting("alice") == [f"You are in job {job} with GPUs 0,1, 1 CPU, 1 GiB of memory."]


@pytest.mark.usual
def test_commands_and_copies_see_no_extra_byte(node, tmp_path):
    node.job("alice")
    for method in ("publickey", "password", "keyboard-interactive"):
        result = node.ssh("alice", "printf out; printf err >&2", method=method)
        assert (result.stdout, result.stderr) == ("out", "err")

    data = os.urandom(100000)
    (tmp_path / "up").write_bytes(data)
    *ssh, target = node.ssh_command("alice")
    for command in (["scp", *ssh[1:], "up", f"{target}:copy"],
                    ["rsync", "-e", " ".join(ssh), f"{target}:copy", "by-rsync"],
                    ["sftp", "-q", *ssh[1:], "-oLogLevel=INFO", f"{target}:copy", "by-sftp"]):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
        assert (result.returncode, result.stderr) == (0, b"")
        assert re.fullmatch(b"(Fetching .*\n)?", result.stdout)
    assert (tmp_path / "by-rsync").read_bytes() == (tmp_path / "by-sftp").read_bytes() == data


def test_srun_runs_in_the_job_while_sbatch_and_salloc_start_new_ones(node):
    job = node.job("alice")
    report = "bash -c 'echo $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES $(opens)'"
    assert node.run("alice", "env | grep -E '^(SLURM|SBATCH|SALLOC|SRUN)'") == f"SLURM_JOB_ID={job}"
    assert node.run("alice", f"srun {report}") == f"{job} 0 nvidia0"
    assert node.run("alice", f"salloc -Q --gres=gpu:2 srun {report}") == f"{int(job) + 1} 0,1 nvidia1 nvidia2"
    node.until("[ $(squeue --noheader | wc -l) = 1 ]")
    node.run("alice", f"sbatch --gres=gpu:3 -o /run/lab/new <<'END'\n#!/bin/sh\n{report}\nEND")
    node.until("[ -s /run/lab/new ]")
    assert node.sh("cat /run/lab/new") == f"{int(job) + 2} 0,1,2 nvidia1 nvidia2 nvidia3"


@pytest.mark.usual
def test_logins_racing_scancel_leave_nothing(node):
    trial = Trial(node)
    job = node.job("alice")
    node.run("alice", "true")
    with ThreadPoolExecutor(3) as pool:
        logins = [pool.submit(node.ssh, "alice", "opens; setsid sleep 1001 >/dev/null 2>&1 &") for _ in range(9)]
        node.until("pgrep -fx 'sleep 1001'")
        node.cancel(job)
        assert all("nvidia1" not in login.result().stdout for login in logins)
    trial.nothing_is_left()


@pytest.mark.core
def test_module_built_on_the_oldest_suite_adopts(node):
    with tarfile.open(Image(SUITES["bullseye"]).prepare()) as product:
        built = product.extractfile(next(name for name in product.getnames() if name.endswith("adopt.so"))).read()
    installed = node.module
    node.change(f"mv {installed} /root/module", f"mv /root/module {installed}")
    node.sh(f"python3 -c 'import sys; sys.stdout.buffer.write(bytes.fromhex(input()))' >{installed}",
            built.hex())
    node.job("alice")
    assert node.opens("alice") == "nvidia0"
    assert re.findall(r"NEEDED.*\[(.*)\]", node.sh(f"readelf -d {installed}")) == ["libpam.so.0", "libc.so.6"]
    assert node.sh(f"nm -D --defined-only {installed} | cut -d' ' -f3").split() == [
        "pam_sm_acct_mgmt", "pam_sm_close_session", "pam_sm_open_session"]
