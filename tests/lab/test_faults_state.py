"""Logins while /run, a record or a job's limits are against them, and with users who set traps."""

import json

import pytest

from trial import Trial


def test_full_run_refuses_first_logins_and_lets_later_ones_in(node):
    trial = Trial(node)
    known, new = node.job("alice"), node.job("bob")
    trial.confined("alice", known, "nvidia0")
    node.change("fallocate -l $(df -B1 --output=avail /run | tail -1) /run/filler; ! cat /dev/zero >>/run/filler",
                "rm /run/filler")
    trial.confined("alice", known, "nvidia0")
    trial.refused("bob", "cannot write the job's record in /run/gpu-adopt/jobs: No space left on device")
    trial.root_gets_in()
    node.sh("rm /run/filler")
    trial.confined("bob", new, "nvidia1")
    trial.nothing_is_left()


def test_read_only_run_refuses_first_logins_and_only_puts_off_the_cleaning(node):
    trial = Trial(node)
    # /run itself has writers, so the kernel would not make it read-only.
    node.change("mkdir -p /run/gpu-adopt; mount --bind --make-private /run/gpu-adopt /run/gpu-adopt",
                "umount --lazy /run/gpu-adopt")
    known = node.job("alice")
    node.job("bob")
    trial.confined("alice", known, "nvidia0")
    node.sh("mount -o remount,bind,ro /run/gpu-adopt")
    trial.confined("alice", known, "nvidia0")
    trial.refused("bob", "Read-only file system")
    trial.root_gets_in()
    trial.end_jobs()
    node.sh("mount -o remount,bind,rw /run/gpu-adopt")
    trial.nothing_is_left()


@pytest.mark.usual
def test_damaged_record_is_made_anew_and_cleaned_up_after(node):
    trial = Trial(node)
    job = node.job("alice")
    record = f"/run/gpu-adopt/jobs/{job}"
    node.run("alice", "echo kept >$XDG_RUNTIME_DIR/note")
    for damage in (f"sed -i '/^closed/,$d' {record}",
                   "find /run/gpu-adopt -xdev -type f -exec shred --exact --iterations=1 {} +"):
        node.sh(damage)
        trial.confined("alice", job, "nvidia0")
    assert node.run("alice", "cat $XDG_RUNTIME_DIR/note") == "kept"
    node.sh(f"truncate -s 40 {record}")
    trial.nothing_is_left()


def test_stale_record_whose_pids_are_reused_misleads_nobody(node):
    trial = Trial(node)
    old = node.job("alice")
    trial.confined("alice", old, "nvidia0")
    pids = [node.keeper(old), node.sh("pgrep -x watch-job")]
    node.sh(f"kill -KILL {pids[1]}")
    node.cancel(old)
    node.change("true", "pkill -fx 'sleep 1001'")
    for pid in pids:
        node.until(f"""[ ! -e /proc/{pid} ] && echo {int(pid) - 1} >/proc/sys/kernel/ns_last_pid &&
            {{ sleep 1001 >/dev/null 2>&1 & [ $! = {pid} ] || ! kill $!; }}""")

    # As after a requeue, the next run has the old one's id, and so its record, but another GPU.
    node.job("bob")
    new = node.job("alice")
    node.sh(f"sed '/^job/s/{old}$/{new}/' /run/gpu-adopt/jobs/{old} >/run/gpu-adopt/jobs/{new}")
    assert trial.confined("alice", new, "nvidia1")["gpus"] == "1"
    trial.nothing_is_left()
    assert sorted(node.sh("pgrep -fx 'sleep 1001'").split()) == sorted(pids)


def cgroup_of_logins(node, job, controller):
    """The directory in which the job's logins are, in the hierarchy of that controller."""
    if node.suite.cgroup_v1:
        return node.sh(f"echo /sys/fs/cgroup/{controller}/slurm*/uid_*/job_{job}/step_extern")
    return node.sh(f"echo /sys/fs/cgroup$(cut -d: -f3 /proc/{node.keeper(job)}/cgroup)").removesuffix("slurm") + "user"


def test_login_to_a_job_at_its_memory_limit_never_costs_the_job(node):
    trial = Trial(node)
    # Of two processes: one that alone is as large as the limit would outscore any login.
    worker = "python3 -c 'import time; a = bytearray(b\"x\") * (30 << 20); print(1, flush=True); time.sleep(1000)'"
    job = node.job("alice", script=f"{worker} & {worker}")
    node.until(f"[ $(grep -cx 1 /run/lab/{job}.out) = 2 ]")
    directory = cgroup_of_logins(node, job, "memory").partition("/step_extern")[0]
    v1 = node.suite.cgroup_v1
    limit, use = ("memory.limit_in_bytes", "memory.usage_in_bytes") if v1 else ("memory.max", "memory.current")
    outcomes = set()
    for kibibytes in (16384, 1024, 512):
        node.sh(f"cd {directory}; echo $(($(<{use}) + {kibibytes} * 1024)) >{limit}")
        outcomes.add(node.ssh("alice", "opens").stdout)
        assert node.sh("pgrep -u alice -c python3") == "2"
    assert outcomes == {"nvidia0\n", ""}
    trial.root_gets_in()
    node.sh(f"echo 200M >{directory}/{limit}")
    trial.confined("alice", job, "nvidia0")
    trial.nothing_is_left()


def test_login_to_a_job_at_its_limit_of_processes_is_told_so(node):
    if node.suite.cgroup_v1:
        pytest.skip("Slurm gives a job no pids cgroup on v1")
    trial = Trial(node)
    job = node.job("alice")
    logins = cgroup_of_logins(node, job, "pids")
    node.sh(f"""cd /sys/fs/cgroup
        for name in $(tr / ' ' <<<{logins.removeprefix('/sys/fs/cgroup')}); do
            echo +pids >cgroup.subtree_control; cd $name
        done
        cat pids.current >pids.max""")
    trial.refused("alice", "limit of processes")
    trial.root_gets_in()
    node.sh(f"echo 100 >{logins}/pids.max")
    trial.confined("alice", job, "nvidia0")
    trial.nothing_is_left()


def test_traps_in_the_runtime_directory_and_the_choice_catch_nobody(node):
    trial = Trial(node)
    first = node.job("alice", options="--mem=1G")
    second = str(int(first) + 1)
    node.write("/run/lab/precious/file", "kept")
    node.run("alice", f"""set -e; cd $XDG_RUNTIME_DIR
        ln -s /run/lab/precious link; mkfifo fifo ../{second}; truncate -s 1T sparse
        mkdir -p $(printf 'd/%.0s' {{1..300}})
        fallocate -l $(df -B1 --output=avail . | tail -1) filler; chmod 0 .. .""")
    assert node.job("alice") == second
    node.sh(f"runuser -u alice gpu-adopt use {second}")
    assert trial.confined("alice", second, "nvidia1")["why"] == "use"

    choice = "/run/gpu-adopt/use/1000"
    for trap in (f"mkfifo {choice}", f"truncate -s 1T {choice}", f"ln -s $(printf %04000d {second}) {choice}",
                 f"ln -s ../../lab/precious/file {choice}"):
        node.sh(f"rm {choice}; runuser -u alice -- {trap}")
        assert trial.confined("alice", second, "nvidia1")["why"] == "newest"
    trial.nothing_is_left()
    assert node.sh("cd /run/lab/precious; stat -c %U%a . file; cat file") == "root755\nroot644\nkept"


def test_user_who_fills_their_runtime_directories_keeps_out_only_themselves(node):
    trial = Trial(node)
    first = node.job("alice", options="--mem=1G")
    node.run("alice", "cd $XDG_RUNTIME_DIR/..; ! seq -f f%g 70000 | xargs touch 2>/dev/null")
    second, other = node.job("alice"), node.job("bob")
    node.sh(f"runuser -u alice gpu-adopt use {second}")
    trial.refused("alice", f"runtime directory /run/gpu-adopt/users/1000/{second}: No space left on device")
    trial.confined("bob", other, "nvidia2")
    node.sh(f"runuser -u alice gpu-adopt use {first}")
    trial.confined("alice", first, "nvidia0")
    trial.nothing_is_left()


@pytest.mark.usual
def test_escapes_and_newlines_in_a_jobs_name_reach_no_terminal_and_no_log(node):
    trial = Trial(node)
    name = r"x\033]0;title\007\033[2J\r\nuser=root result=adopted\n\302\233\377\"\\"
    job = node.job("alice", options=f'--job-name="$(printf \'{name}\')"')
    trial.confined("alice", job, "nvidia0")
    shown = node.run("alice", "gpu-adopt status; gpu-adopt use nameless 2>&1; true") + node.sh("gpu-adopt inspect")
    assert "title" in shown
    for text in (shown, node.log("gpu.adopt")):
        assert all(line.isprintable() and not line.startswith("user=root") for line in text.split("\n"))
    assert "title" in str(json.loads(node.run("alice", "gpu-adopt status --json")))
    trial.nothing_is_left()
