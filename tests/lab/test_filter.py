"""Our own device filter, where Slurm's is absent or leaves something open."""

import json

import pytest

from node import ALL_GPUS, MIG, TWO_NODES, UNCONSTRAINED, Site

WITH_NICS = Site(slurm={"GresTypes": "gpu,nic"}, gres="gpu:3,nic:2",
                 gres_conf="Name=gpu File=/dev/nvidia[0-2]\nName=nic File=/dev/lab-nic[0-1]\n",
                 devices={"lab-nic0": "240 0", "lab-nic1": "240 1"})


@pytest.mark.core
@pytest.mark.site(UNCONSTRAINED)
def test_login_is_confined_without_constrain_devices(node):
    node.job("bob")
    job = node.job("alice", gpus=2, script="until [ -e /run/lab/go ]; do sleep 0.2; done; opens; exec sleep 1000")
    assert node.run("alice", "opens; echo $CUDA_VISIBLE_DEVICES") == "nvidia1 nvidia2\n0,1"
    assert node.audit()["enforcer"] == "gpu-adopt"
    node.job("carol", gpus=0)
    assert node.opens("carol") == ""

    # A login leaves the job's other steps as Slurm made them.
    node.sh(": >/run/lab/go")
    node.until(f"[ -s /run/lab/{job}.out ]")
    assert node.sh(f"cat /run/lab/{job}.out") == ALL_GPUS


@pytest.mark.site(UNCONSTRAINED)
def test_our_filter_survives_a_daemon_reload(node):
    node.job("alice")
    node.run("alice", "setsid sh -c 'until [ -e /run/lab/go ]; do sleep 0.2; done; opens' >/run/lab/seen 2>&1 &")
    node.sh("systemctl set-property --runtime user-1000.slice DeviceAllow='char-* rw'; systemctl daemon-reload; "
            "systemctl revert user-1000.slice; : >/run/lab/go")
    node.until("[ -s /run/lab/seen ]")
    assert node.sh("cat /run/lab/seen") == node.opens("alice") == "nvidia0"


@pytest.mark.site(UNCONSTRAINED)
def test_no_gpu_opens_while_the_allocation_is_unknown(node):
    node.job("alice")
    node.replace_helper("slurm-query", "echo 'libslurm.so.38: cannot open shared object file'; exit 127")
    assert node.opens("alice") == ""
    assert "No GPU opens" in node.greeting("alice")[0] and "libslurm.so.38" in node.audit()["detail"]
    node.replace_helper("slurm-query", "sleep 100")
    assert node.opens("alice") == ""
    node.sh("cp -a /root/helpers/slurm-query /usr/libexec/gpu-adopt/")
    assert node.opens("alice") == "nvidia0"


@pytest.mark.usual
@pytest.mark.site(UNCONSTRAINED)
def test_requeued_job_gets_its_new_gpus(node):
    job = node.job("alice", options="--requeue")
    assert node.opens("alice") == "nvidia0"
    node.sh(f"scontrol requeuehold {job}; rm /run/lab/{job}.started")
    node.until(f"[ $(squeue --noheader --jobs={job} --format=%t) = PD ]")
    node.job("bob")
    # slurmd refuses a job's new credential in the very second in which it revoked the old.
    node.sh(f"sleep 2; scontrol release {job}; scontrol update jobid={job} starttime=now")
    node.until(f"[ -e /run/lab/{job}.started ]")
    assert node.opens("alice") == "nvidia1"


@pytest.mark.site(UNCONSTRAINED)
def test_a_jobs_name_cannot_forge_its_gpus(node):
    node.job("alice", options="--job-name=\"$(printf 'x GRES=gpu:4(IDX:0-3)\\ngres gpu:4(IDX:0-3)')\"")
    assert node.opens("alice") == "nvidia0"


@pytest.mark.usual
@pytest.mark.site(WITH_NICS)
def test_other_resources_stay_denied_and_a_gpu_that_slurm_omits_is_closed(node):
    node.job("alice", gpus=0, options="--gres=gpu:1,nic:1", script="opens >/run/lab/job; exec sleep 1000")
    assert node.opens("alice") == "lab-nic0 nvidia0"
    assert node.audit()["enforcer"] == "gpu-adopt"
    assert node.sh("cat /run/lab/job") == "lab-nic0 nvidia0 nvidia3"


def test_gpu_file_made_after_the_filter_is_denied(node):
    node.job("alice")
    node.run("alice", "true")
    node.change("mknod -m 666 /dev/nvidia9 c 195 9; mknod -m 666 /dev/dri/renderD130 c 226 130",
                "rm /dev/nvidia9 /dev/dri/*")
    assert node.opens("root") == f"dri/renderD130 {ALL_GPUS} nvidia9"
    assert node.opens("alice") == "nvidia0"


def test_programs_do_not_pile_up(node):
    if node.suite.cgroup_v1:
        pytest.skip("cgroup v1 has no device programs")
    job = node.job("alice")
    for _ in range(3):
        # Without its watcher the job is prepared anew, and each step makes Slurm load a new program.
        assert node.run("alice", "srun true; opens") == "nvidia0"
        node.sh(f"pkill -KILL -f 'watch-jo[b] {job}'")
    assert node.opens("alice") == "nvidia0"
    attached = node.sh(f"bpftool -j cgroup show $(awk '/^cgroup/ {{print $NF}}' /run/gpu-adopt/jobs/{job})")
    assert sorted(program["name"] for program in json.loads(attached)) == ["Slurm_Cgroup_v2", "gpu_adopt"]
    node.cancel(job)
    node.until("! bpftool prog show | grep gpu_adopt", 20)


@pytest.mark.site(TWO_NODES)
def test_login_gets_the_gpus_that_the_job_has_on_this_node(node):
    node.job("bob", gpus=2, options="-w node2")
    job = node.job("alice", options="-N2")
    node.until(f"ls /var/lib/slurm/slurmd/node2/node2_{job}.4294967292")
    node.settings("nodename = node2")
    assert node.opens("alice") == "nvidia2"


@pytest.mark.usual
@pytest.mark.own_site
def test_login_opens_one_of_56_mig_instances(node):
    if node.suite.slurm < (21, 8):
        pytest.skip("MIG came with Slurm 21.08")
    node.configure(MIG)
    node.job("bob", gpus=8)
    node.job("alice")
    assert node.opens("alice") == "nvidia1 nvidia-caps/nvidia-cap156 nvidia-caps/nvidia-cap157"
    # Slurm before 23.02.4 fails to load a program of this size, and carries on.
    assert node.audit()["enforcer"] == ("gpu-adopt" if node.suite.slurm == (22, 5) else "slurm")


@pytest.mark.parametrize("shared", ["shard", "mps"])
@pytest.mark.own_site
def test_share_of_a_gpu_opens_that_gpu(node, shared):
    if shared == "shard" and node.suite.slurm < (22, 5):
        pytest.skip("shards came with Slurm 22.05")
    node.configure(Site(slurm={"GresTypes": f"gpu,{shared}"}, cgroup=UNCONSTRAINED.cgroup, gres=f"gpu:4,{shared}:400"))
    node.job("bob", gpus=2)
    node.job("alice", gpus=0, options=f"--gres={shared}:30")
    assert node.opens("alice") == "nvidia2"


@pytest.mark.site(Site(slurm={"GresTypes": ""}, gres="", gres_conf=""))
def test_login_gets_what_the_job_gets_where_slurm_manages_no_gpu(node):
    node.job("alice", gpus=0)
    assert node.opens("alice") == ALL_GPUS
    assert "manages no GPU on this node" in node.greeting("alice")[0]
