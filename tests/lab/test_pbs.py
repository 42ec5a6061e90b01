"""Logins under PBS. Cases that take `pbs` run against the stand-in and, given GPU_ADOPT_LAB_PBS, a real PBS."""

import json
import shlex

import pytest

from node import ALL_GPUS
from pbs_cluster import CGROUPS, HOME, OURS, StandIn, as_user
from pbs_real import BIN, CGROUP_V1, INSTALLATION, real_cluster

pytestmark = pytest.mark.usual

HOG = "python3 -Sc 'bytearray(b\"x\") * (%d << 20)'"
LINGER = "setsid sleep %d </dev/null >/dev/null 2>&1 &"


def clusters(*hook_sets, core=(), sites=("standin", "real")):
    def marks(site, hooks):
        if site == "standin":
            return [pytest.mark.core] * (hooks in core)
        return [pytest.mark.skipif(not INSTALLATION, reason="GPU_ADOPT_LAB_PBS names no installation of PBS"),
                pytest.mark.skipif(CGROUPS in hooks and not CGROUP_V1, reason="OpenPBS's hook needs cgroup v1")]

    return pytest.mark.parametrize("site, hooks", [
        pytest.param(site, hooks, id="-".join((site, *hooks)), marks=marks(site, hooks))
        for site in sites for hooks in hook_sets])


@pytest.fixture(scope="module")
def real():
    with real_cluster() as cluster:
        yield cluster


@pytest.fixture
def pbs(site, hooks, request):
    cluster = request.getfixturevalue("real" if site == "real" else "stand_in")
    cluster.use_hooks(*hooks)
    yield cluster
    if site == "real":
        # Shown only if the test failed.
        for node in (cluster.primary, cluster.node):
            print(node.log("gpu.adopt")[-3000:], node.attempt(f"tail -n30 {HOME}/mom_logs/* /run/lab/*.out").stdout)
        cluster.reset()


@pytest.fixture
def stand_in(node):
    return StandIn(node)


def await_end(node, process):
    node.until(f"! pgrep -fx {shlex.quote(process)}", 5)


@clusters((), (OURS,), (CGROUPS,), core=[(), (CGROUPS,)])
def test_rank_over_plain_ssh_has_the_jobs_limits_gpus_and_end(pbs):
    others = pbs.job("bob", gpus=1)
    pbs.node.run("bob", LINGER % 701)
    job = pbs.job("alice", gpus=2, mebibytes=100, script=pbs.rank(
        f"echo $PBS_JOBID; opens; {HOG % 10}; echo $?; ({HOG % 150}; echo $?) 2>/dev/null; {LINGER % 702}"))
    # With no hook, nothing says which two it has.
    gpus = pbs.assigned(job) if CGROUPS in pbs.hooks else "nvidia1 nvidia2" if pbs.hooks else ""
    assert len(gpus.split()) == (2 if pbs.hooks else 0)
    assert pbs.output(job) == [job, gpus, "0", "137"]
    assert pbs.node.audit()["job"] == job

    assert "user.slice" not in pbs.node.sh("cat /proc/$(pgrep -fx 'sleep 702')/cgroup")
    pbs.delete(job)
    await_end(pbs.node, "sleep 702")
    assert "no active jobs" in pbs.node.refusal("alice")
    assert pbs.node.run("bob", "echo $PBS_JOBID; pgrep -cfx 'sleep 701'") == f"{others}\n1"
    pbs.node.until(f"! find /sys/fs/cgroup /run/gpu-adopt/{{jobs,runtime}} | grep -E '(job-|/run/.*/){job}'", 5)


@clusters(())
def test_with_no_hook_a_job_gets_all_gpus_or_none(pbs):
    job = pbs.job("alice", gpus=4)
    assert pbs.node.opens("alice") == ALL_GPUS
    pbs.delete(job)
    job = pbs.job("alice", gpus=3, mebibytes=300)
    assert pbs.node.greeting("alice") == [
        f"You are in job {job} with no GPU, 1 CPU, 300 MiB of memory. No GPU opens, since the job's GPUs are unknown: "
        "PBS gave it 3 of the 4 here, and no hook says which. "
        "Ask for all of them with ngpus, or ask an admin for gpu-adopt's PBS hook."]
    if isinstance(pbs, StandIn):
        # Once the job is too old for a site's hook to speak up, its logins stop preparing it.
        pbs.node.until("[ $(cut -d. -f1 /proc/uptime) -gt 70 ]", 70)
        pbs.change(job, started=int(pbs.node.sh("date +%s")) - 65)
        assert pbs.node.opens("alice") == ""
        pbs.node.replace_helper("prepare-job", ": >/run/lab/prepared")
        assert pbs.node.run("alice", "echo [$(opens)]; [ ! -e /run/lab/prepared ]") == "[]"


@clusters((OURS,), (CGROUPS, OURS))
def test_our_hook_confines_the_jobs_own_processes_to_disjoint_gpus(pbs):
    script = "opens; echo $CUDA_VISIBLE_DEVICES"
    jobs = {user: pbs.job(user, gpus, spans=False, script=script) for user, gpus in (("alice", 2), ("bob", 1))}
    logins = {user: pbs.node.run(user, script).splitlines() for user in jobs}
    assert [lines[1] for lines in logins.values()] == ["0,1", "0"]
    assert len({gpu for lines in logins.values() for gpu in lines[0].split()}) == 3
    # On v2, PBS's own hook is left to confine them.
    if CGROUPS not in pbs.hooks or pbs.node.suite.cgroup_v1:
        assert {user: pbs.output(job, spans=False) for user, job in jobs.items()} == logins


@clusters((OURS,))
def test_our_hook_makes_job_and_logins_one_budget(pbs):
    job = pbs.job("alice", spans=False, script="""python3 -Sc 'import time
a = bytearray(b"x") * (130 << 20); open("/run/lab/full", "w"); time.sleep(1000)' &""")
    pbs.node.until("[ -e /run/lab/full ]")
    assert pbs.node.run("alice", f"{HOG % 110}; echo $?; pgrep -u alice -c python3") == "137\n1"
    report = json.loads(pbs.node.sh(f"gpu-adopt inspect --json {job.partition('.')[0]}"))["jobs"]
    assert [(row["id"], row["user"], row["cpus"], row["memory_mib"], row["enforcer"], row["opens"])
            for row in report] == [(job, "alice", "100%", 200, "gpu-adopt", ["/dev/nvidia0"])]


@clusters(())
def test_suspended_job_is_not_entered(pbs):
    job = pbs.job("alice", gpus=0)
    pbs.signal(job, "suspend")
    assert f"job {job} is suspended" in pbs.node.refusal("alice")
    pbs.signal(job, "resume")
    assert pbs.node.run("alice", "echo $PBS_JOBID [$(opens)]") == f"{job} []"


@clusters(())
def test_source_then_use_choose_among_jobs(pbs):
    spanning, older, newer = (pbs.job("alice", gpus=0, spans=spans) for spans in (True, False, False))
    assert pbs.node.run("alice", f"echo $PBS_JOBID; gpu-adopt use {older} >/dev/null") == newer
    report = json.loads(pbs.node.run("alice", "gpu-adopt status --json"))
    assert (report["current"], [row["id"] for row in report["jobs"]]) == (older, [spanning, older, newer])
    assert report["jobs"][1]["limits"] == "1 CPU, 200 MiB of memory"

    assert (pbs.from_primary("alice", "echo $PBS_JOBID; gpu-adopt use --clear"), pbs.node.audit()["why"]) == (
        spanning, "source")
    # Between two jobs that have both nodes PBS cannot tell, but the newest of all is not one of them.
    second, _ = pbs.job("alice", gpus=0), pbs.job("alice", gpus=0, spans=False)
    assert pbs.from_primary("alice", "echo $PBS_JOBID") == second

    if not isinstance(pbs, StandIn):
        assert 3000 < report["jobs"][0]["seconds_left"] <= 3600 and report["jobs"][0]["name"] == "lab"
        proxy = f"-oProxyCommand='gpu-adopt connect {newer.partition('.')[0]}'"
        assert pbs.primary.sh(f"{as_user('alice')} ssh {proxy} node2 'echo $PBS_JOBID'") == newer


@clusters(())
def test_logins_end_when_a_restarted_mom_drops_the_job(pbs):
    pbs.job("alice", gpus=0)
    pbs.node.run("alice", LINGER % 703)
    pbs.restart_mom()
    await_end(pbs.node, "sleep 703")


@clusters((OURS,))
@pytest.mark.parametrize("spans", [False, True], ids=["primary", "sister"])
def test_logins_end_without_waiting_for_the_epilogue(pbs, spans):
    job = pbs.job("alice", gpus=0, spans=spans)
    pbs.node.run("alice", LINGER % 706)
    pbs.finish_slowly(job, spans)
    await_end(pbs.node, "sleep 706")
    assert f"job {job} is ending" in pbs.node.refusal("alice")
    if not isinstance(pbs, StandIn):
        assert pbs.node.attempt(pbs.reads_as_running(job)).returncode == 0


@clusters((CGROUPS, OURS), (OURS,), sites=["real"])
def test_subjob_is_confined_in_pbsdsh_and_again_after_a_requeue(pbs):
    script = (f"#!/bin/bash\n[ $PBS_ARRAY_INDEX = 3 ] || exit\n"
              f"{BIN}/pbsdsh -n 1 -- /bin/sh -c '/usr/local/bin/opens >/run/lab/new; mv /run/lab/new /run/lab/task'\n"
              "exec sleep 1000\n")
    job = pbs.submit("alice", 1, 200, True, script, "-J 3-4%1 -ry").replace("[]", "[3]")
    for last in (False, True):
        pbs.node.until("[ -e /run/lab/task ]", 280)
        gpu = pbs.node.sh("cat /run/lab/task; rm /run/lab/task")
        assert gpu in ALL_GPUS.split()
        assert pbs.node.run("alice", f'echo "$PBS_JOBID"; opens; {LINGER % 707}').splitlines() == [job, gpu]
        if last:
            assert pbs.node.sh("gpu-adopt doctor --json | grep -o 'pbs[.][a-z-]*'") == "pbs.setup"
            pbs.delete(job)
        else:
            pbs.primary.sh(f"{BIN}/qrerun '{job}'")
        pbs.node.until("! pgrep -fx 'sleep 707'", 5 if last else 60)


def test_job_that_is_being_deleted_loses_its_logins_but_keeps_its_kill_delay(stand_in, node):
    stand_in.use_hooks(OURS)
    job = stand_in.job("alice", spans=False)
    node.run("alice", LINGER % 704)
    stand_in.change(job, flags=0x80001)
    await_end(node, "sleep 704")
    assert f"job {job} is ending" in node.refusal("alice")
    node.sh("pgrep -fx 'sleep 1000' -u alice")
    # The mom may keep the file for minutes.
    stand_in.change(job, substate=58)
    await_end(node, "sleep 1000")


def test_requeued_subjob_of_pbs_14_starts_afresh(stand_in, node):
    job = stand_in.begin("alice", gpus=4, job="7[3].pbs-1.example")
    stand_in.change(job, version=800)
    assert node.run("alice", f"echo \"$PBS_JOBID\"; opens; {LINGER % 705}") == f"{job}\n{ALL_GPUS}"
    stand_in.files[job].vnodes = "(node1:ncpus=1)"
    stand_in.change(job, run=2)
    assert node.run("alice", "echo [$(opens)] $(pgrep -cfx 'sleep 705')") == "[] 0"


def test_damaged_file_is_refused_with_its_cause_and_hides_no_other_job(stand_in, node):
    damaged, sound = stand_in.begin("alice", spans=False), stand_in.begin("bob", gpus=4)
    node.sh(f"truncate -s 1000 {HOME}/mom_priv/jobs/{damaged}.JB")
    assert f"PBS's file of job {damaged} is damaged or cut short" in node.refusal("alice")
    assert node.run("bob", "echo $PBS_JOBID") == sound
    assert "cut short" in node.sh("gpu-adopt inspect")


def test_each_layout_of_pbs_cgroups_is_joined_and_a_missing_one_refused(stand_in, node):
    stand_in.use_hooks(CGROUPS)
    layouts = {"alice": stand_in.layout}
    if node.suite.cgroup_v1:
        layouts = {"alice": "pbspro/{id}", "bob": "pbspro.slice/pbspro-{id}.slice"}
    for user, stand_in.layout in layouts.items():
        job = stand_in.begin(user)
        gpus, *cgroups = node.run(user, "opens; : </dev/zero && grep /pbs /proc/self/cgroup").splitlines()
        assert (gpus, len(cgroups)) == (stand_in.assigned(job), len(stand_in.hook_dirs(job)))
    stand_in.layout = "pbs-elsewhere/{id}"
    stand_in.begin("carol")
    assert "pbs_cgroup in /etc/security/gpu-adopt.conf" in node.refusal("carol")
    assert "pbs.cgroup-path" in node.attempt("gpu-adopt doctor --brief").stdout


def test_running_daemon_decides_the_scheduler(stand_in, node):
    def scheduler():
        return json.loads(node.sh("gpu-adopt gpus --json"))["scheduler"]

    def problems():
        return [row["id"] for row in json.loads(node.attempt("gpu-adopt doctor --json").stdout)["findings"]
                if row["level"] != "ok"]

    assert (scheduler(), problems()) == ("pbs", ["pbs.two-schedulers", "pbs.no-hook"])
    node.sh(f"kill $(cat {HOME}/mom_priv/mom.lock)")
    node.until("! pgrep -x pbs_mom")
    assert scheduler() == "slurm"
    node.change("systemctl stop slurmd", "systemctl start slurmd")
    assert (scheduler(), problems()) == ("pbs", ["pbs.mom-down", "pbs.no-hook"])
