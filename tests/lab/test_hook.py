"""slurm-hook confines the jobs themselves."""

import json
from dataclasses import replace

import pytest

from node import ALL_GPUS, HOOK, MIG, TWO_NODES, UNCONSTRAINED, Site, hooked

REPORT = "echo $CUDA_VISIBLE_DEVICES $(opens)"
MIG_8 = "nvidia1 nvidia-caps/nvidia-cap156 nvidia-caps/nvidia-cap157"
MIG_9 = "nvidia-caps/nvidia-cap165 nvidia-caps/nvidia-cap166"
# A managed cluster: slurm.conf's hooks can be set, and task/cgroup cannot.
MANAGED = Site(slurm={"TaskPlugin": "task/affinity"}, cgroup={"ConstrainDevices": ""})


def two_steps(report):
    """Two steps at once, each with one of the job's two GPUs."""
    step = "srun -n1 --gres=gpu:1 --mem=50 $(srun --help | grep -o -m1 -e --exact) bash -c"
    return f"""{step} '{report}; : >/run/lab/first; until [ -e /run/lab/second ]; do sleep 0.1; done' &
        until [ -e /run/lab/first ]; do sleep 0.1; done
        {step} '{report}; : >/run/lab/second'; wait"""


@pytest.mark.parametrize("site", [pytest.param(site, marks=pytest.mark.site(site), id=name)
                                  for name, site in (("unconstrained", UNCONSTRAINED), ("managed", MANAGED))])
def test_jobs_open_every_gpu_without_the_hook(node, site):
    assert node.output("alice", "--gres=gpu:1", "opens; srun opens") == [ALL_GPUS] * 2


@pytest.mark.parametrize("site", [
    pytest.param(UNCONSTRAINED, marks=[pytest.mark.site(hooked(UNCONSTRAINED)), pytest.mark.core], id="unconstrained"),
    pytest.param(MANAGED, marks=pytest.mark.site(hooked(MANAGED)), id="managed")])
def test_scripts_steps_and_logins_open_only_the_jobs_gpus(node, site):
    node.job("bob", gpus=2)
    vendors = "echo $CUDA_VISIBLE_DEVICES $GPU_DEVICE_ORDINAL ${ROCR_VISIBLE_DEVICES-$GPU_DEVICE_ORDINAL} $(opens)"
    script = f"{vendors}; srun -n1 bash -c '{vendors}'\n{two_steps(vendors)}"
    assert node.output("alice", "--gres=gpu:2 -n2", script) == [
        f"{numbers} {numbers} {numbers} nvidia2 nvidia3" for numbers in ("0,1", "0,1", "0", "1")]
    assert node.output("carol", "", "echo \"[$(opens)]\"") == ["[]"]
    assert node.run("bob", REPORT) == "0,1 nvidia0 nvidia1"


@pytest.mark.site(hooked(UNCONSTRAINED))
def test_tasks_bound_to_a_gpu_each_get_their_own_number(node):
    node.job("bob", gpus=2)
    bind = "map_gpu:2,3" if node.suite.slurm < (21, 8) else "single:1"
    seen = node.output("alice", "--gres=gpu:2 -n2", f"srun -l --gpu-bind={bind} printenv CUDA_VISIBLE_DEVICES")
    assert sorted(seen) == ["0: 0", "1: 1"]


@pytest.mark.site(hooked(UNCONSTRAINED))
def test_filter_lasts_between_the_steps_of_an_allocation(node):
    job = node.job("alice")
    script = "srun opens; : >/run/lab/between; until [ -e /run/lab/go ]; do sleep 0.1; done; srun opens"
    node.sh(f"cd /run/lab; runuser -u bob -- salloc -Q --gres=gpu:1 sh -c '{script}' >seen 2>&1 </dev/null &")
    node.until("[ -e /run/lab/between ]")
    node.sh("systemctl daemon-reload; : >/run/lab/go")
    node.until("[ $(wc -l </run/lab/seen) = 2 ]")
    assert node.sh("cat /run/lab/seen") == "nvidia1\nnvidia1"
    assert node.run("alice", f"srun --jobid={job} opens") == "nvidia0"


@pytest.mark.site(hooked(UNCONSTRAINED))
def test_first_login_needs_no_helper_and_no_slurmctld(node):
    node.job("bob")
    node.replace_helper("slurm-query", "")
    node.replace_helper("prepare-job", "")
    job = node.job("alice")
    node.change("systemctl kill --signal=STOP slurmctld", "systemctl kill --signal=CONT slurmctld")
    node.until(f"grep -q ^variable /run/gpu-adopt/jobs/{job}", 10)
    assert node.run("alice", REPORT) == "0 nvidia1"


@pytest.mark.parametrize("epilog", [pytest.param(epilog, marks=pytest.mark.site(hooked(UNCONSTRAINED, Epilog=epilog)))
                                    for epilog in (HOOK, "")])
def test_nothing_is_left_after_the_job(node, epilog):
    # Slurm itself leaves cgroups behind when a slurmstepd dies.
    leftovers = ("find /run/gpu-adopt/jobs /run/gpu-adopt/runtime -mindepth 1; "
                 "find /sys/fs/cgroup -name 'logins-*' -o -name 'steps-*' -o -name 'job_*'")
    node.until("! pgrep -x watch-job", 30)
    before = node.sh(f"mkdir -p /run/gpu-adopt/{{jobs,runtime}}; {leftovers}")
    job = node.job("alice")
    node.run("alice", ": >$XDG_RUNTIME_DIR/note")
    node.cancel(job)
    node.output("bob", "--gres=gpu:1", "true")
    node.until("! pgrep -x watch-job && ! bpftool prog show | grep gpu_adopt", 30)
    assert node.sh(leftovers) == before


@pytest.mark.own_site
def test_slurm_22_05_opens_all_56_mig_instances_without_the_hook(node):
    if node.suite.slurm != (22, 5):
        pytest.skip("only Slurm before 23.02.4 on cgroup v2 fails to load its filter")
    node.configure(MIG)
    assert len(node.output("alice", "--gres=gpu:1", "opens")[0].split()) == 8 + 2 * 56


@pytest.mark.own_site
def test_job_opens_only_its_mig_instances(node):
    if node.suite.slurm < (21, 8):
        pytest.skip("MIG came with Slurm 21.08")
    node.configure(hooked(MIG))
    node.job("bob", gpus=8)
    both = f"{MIG_8} {MIG_9}"
    steps = [f"0 {both}", f"1 {both}"] if node.suite.slurm == (22, 5) else [f"0 {MIG_8}", f"0 nvidia1 {MIG_9}"]
    assert node.output("alice", "--gres=gpu:2 -n2", f"{REPORT}\n{two_steps(REPORT)}") == [f"0,1 {both}", *steps]


def what_a_job_notices(node):
    node.job("bob")
    report = "echo $(opens) $(env | grep -E 'VISIBLE|ORDINAL|ZE_' | sort) $(grep -c gpu-adopt /proc/self/cgroup)"
    script = f"cat >/run/lab/report <<'END'\n{report}\nEND\nsh /run/lab/report\n{two_steps('sh /run/lab/report')}"
    seen = node.output("alice", "--gres=gpu:2 -n2", script)
    node.sh("lab-reset")
    return seen


@pytest.mark.own_site
def test_hook_changes_nothing_where_slurms_filter_works(node):
    site = Site(gres="gpu:3", gres_conf="Name=gpu File=/dev/nvidia[0-2]\n")
    node.configure(site)
    without = what_a_job_notices(node)
    node.configure(hooked(site))
    assert what_a_job_notices(node) == without
    assert [line.split(" CUDA")[0] for line in without] == [
        "nvidia1 nvidia2 nvidia3", "nvidia1 nvidia3", "nvidia2 nvidia3"]


@pytest.mark.site(hooked(UNCONSTRAINED, TaskProlog=""))
def test_without_the_task_prolog_jobs_are_left_alone_and_the_log_says_what_to_add(node):
    node.job("bob")
    assert node.output("alice", "--gres=gpu:1", REPORT) == [f"1 {ALL_GPUS}"]
    assert f"add TaskProlog={HOOK}" in node.log("left as Slurm made it")


@pytest.mark.site(hooked(replace(UNCONSTRAINED, files={
    "prolog": f"#!/bin/sh\n: >/run/lab/site-prolog\n{HOOK} || exit\nsleep 1\n",
    "task-prolog": f"#!/bin/sh\necho export SITE=kept\n{HOOK} || exit\necho print from the site\n",
}), Prolog="/etc/slurm/prolog", TaskProlog="/etc/slurm/task-prolog"))
def test_works_from_a_sites_own_scripts(node):
    node.job("bob")
    assert node.output("alice", "--gres=gpu:1", f"{REPORT} $SITE $(ls /run/lab/site-prolog)") == [
        "from the site", "0 nvidia1 kept /run/lab/site-prolog"]


@pytest.mark.parametrize("constrain", ["yes", "no"])
@pytest.mark.own_site
def test_works_with_run_in_job(node, constrain):
    if node.suite.slurm < (24, 5):
        pytest.skip("RunInJob came with Slurm 24.05")
    node.configure(hooked(Site(cgroup={"ConstrainDevices": constrain}), PrologFlags="RunInJob"))
    node.job("bob")
    assert node.output("alice", "--gres=gpu:1", f"{REPORT}; srun bash -c '{REPORT}'") == ["0 nvidia1"] * 2
    assert node.run("bob", REPORT) == "0 nvidia0"
    node.sh("lab-reset")
    node.until("! pgrep -x watch-job", 30)


@pytest.mark.site(hooked(UNCONSTRAINED))
def test_unknown_mapping_fails_the_prolog_and_opens_no_gpu(node):
    node.site = None
    node.write("/etc/slurm/gres.conf", "Name=gpu File=/dev/nvidia[0-1]\n")
    job = node.submit("alice", "--gres=gpu:3 --requeue")
    node.until(f"[[ $(sinfo --noheader --format=%t) == dr* && $(squeue --noheader --jobs={job} --format=%t) == PD ]]")
    assert node.attempt(f"ls /run/lab/{job}.started").returncode != 0
    assert f"cannot confine job {job}" in node.log("Prolog fails")


@pytest.mark.site(hooked(replace(UNCONSTRAINED, gres="gpu:a:2,gpu:b:2", gres_conf=(
    "Name=gpu Type=a File=/dev/nvidia[0-1]\nName=gpu Type=b File=/dev/nvidia[2-3]\n"))))
def test_job_with_gpus_of_two_types_opens_both(node):
    assert node.output("alice", "--gres=gpu:a:1,gpu:b:1", "opens") == ["nvidia0 nvidia2"]


@pytest.mark.site(hooked(TWO_NODES, SchedulerParameters="batch_sched_delay=0,bf_interval=1"))
def test_each_part_of_a_heterogeneous_job_opens_its_own_gpus(node):
    node.job("bob", options="-w node2")
    script = f"{REPORT}; srun --het-group=1 bash -c '{REPORT}'"
    assert node.output("alice", "-w node1 --gres=gpu:1 : -w node2 --gres=gpu:2", script) == [
        "0 nvidia0", "0,1 nvidia1 nvidia2"]


@pytest.mark.site(hooked(UNCONSTRAINED))
def test_process_that_the_user_slips_into_the_hooks_cgroup_ends_with_the_job(node):
    if not node.suite.cgroup_v1:
        pytest.skip("only on cgroup v1 does the user move tasks")
    job = node.job("alice")
    node.job("alice", gpus=0, script=f"echo $$ >/sys/fs/cgroup/devices/gpu-adopt/steps-{job}/cgroup.procs && "
                                     "exec sleep 1001")
    node.until("pgrep -fx 'sleep 1001'")
    node.cancel(job)
    node.until("! pgrep -fx 'sleep 1001'", 10)


@pytest.mark.site(hooked(UNCONSTRAINED))
def test_inspect_says_that_we_enforce(node):
    node.job("alice")
    job = json.loads(node.sh("gpu-adopt inspect --json"))["jobs"][0]
    assert (job["enforcer"], job["gpus"], job["opens"]) == ("gpu-adopt", [0], ["/dev/nvidia0"])
