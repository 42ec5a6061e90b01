"""The programs that researchers keep running over SSH stay in their job, with its GPUs."""

import shlex

import pytest

from image import LAB

WHERE = "echo $SLURM_JOB_ID $(opens)"


def written(node, name):
    node.until(f"[ -s /run/lab/{name} ]")
    return node.sh(f"cat /run/lab/{name}")


@pytest.mark.usual
def test_tmux_from_two_jobs_gives_each_its_own(node):
    jobs = [node.job("alice"), node.job("alice")]
    for job in jobs:
        node.run("alice", f"gpu-adopt use {job}")
        node.run("alice", f"tmux new -d 'sleep 1; {WHERE} >/run/lab/pane{job}; exec sleep 1001'")
    assert [written(node, f"pane{job}") for job in jobs] == [f"{jobs[0]} nvidia0", f"{jobs[1]} nvidia1"]
    node.cancel(jobs[1])
    assert node.run("alice", "tmux list-sessions | wc -l; pgrep -cfx 'sleep 1001'") == "1\n1"


def test_screen_and_mosh_outlive_the_login_and_end_with_the_job(node):
    job = node.job("alice")
    node.run("alice", f"screen -dm sh -c 'sleep 2; {WHERE} >/run/lab/screen; exec sleep 1001'")
    started = node.run("alice", f"LANG=C.UTF-8 mosh-server new -- sh -c '{WHERE} >/run/lab/mosh; exec sleep 1001'")
    port, key = started.partition("MOSH CONNECT ")[2].split()[:2]
    client = f"stty rows 24 cols 80; TERM=xterm LANG=C.UTF-8 MOSH_KEY={key} mosh-client 127.0.0.1 {port}"
    node.sh(f"systemd-run -q script -qc {shlex.quote(client)} /dev/null")
    node.change("true", "pkill -KILL mosh-client")
    assert (written(node, "screen"), written(node, "mosh")) == (f"{job} nvidia0",) * 2
    servers = node.run("alice", "gpu-adopt status").splitlines()[-2:]
    assert [line.split()[::2] for line in servers] == [["screen", job], ["mosh", job]]
    node.cancel(job)
    node.until("! pgrep -u alice 'sleep|screen|mosh'", 10)


def test_rootless_podman_works_in_one_job_after_another_and_outside(node):
    container = ("mkdir -p root; podman --log-level=error run --rm --network=host "
                 "$(for dir in /usr /bin /lib /lib64 /dev; do echo -v $dir:$dir; done) --rootfs $PWD/root opens")
    node.change("true", "rm -rf /home/alice/.local /home/alice/root")
    first = node.job("alice")
    assert node.run("alice", container) == "nvidia0"
    node.job("alice")
    node.cancel(first)
    assert node.run("alice", container) == "nvidia1"
    # A login node that shares the home directory.
    node.sh("scancel --user=alice; gpu-adopt disable; systemctl stop user-1000.slice")
    node.until("! grep gpu-adopt/users /proc/mounts")
    assert node.run("alice", container) == "nvidia0 nvidia1 nvidia2 nvidia3"


@pytest.mark.usual
def test_ide_reconnects_to_its_server_after_a_second_job_starts(node):
    def terminal():
        port = node.ssh("alice", "bash", "-T", input=(LAB / "guest/ide").read_text()).stdout.split()[-1]
        return node.ssh("alice", None, f"-W127.0.0.1:{port}", input=f"{WHERE}\n").stdout.strip()

    first = node.job("alice")
    assert terminal() == f"{first} nvidia0"
    node.job("alice")
    assert terminal() == f"{first} nvidia0"
    assert (node.audit()["job"], node.audit()["why"]) == (first, "in-use")
    assert node.run("alice", "gpu-adopt status").split()[-4:][::3] == ["VS", first]


def test_runtime_directory_is_never_mounted_through_a_users_link(node):
    first = node.job("alice")
    node.sh("mkdir /run/lab/precious")
    node.run("alice", f"ln -s /run/lab/precious $XDG_RUNTIME_DIR/../{int(first) + 1}; gpu-adopt use {first}")
    second = node.job("alice")
    node.run("alice", f"gpu-adopt use {second}")
    assert node.run("alice", "findmnt -no TARGET -T $XDG_RUNTIME_DIR") == f"/run/gpu-adopt/users/1000/{second}"
    assert node.sh("stat -c %U /run/lab/precious") == "root"
