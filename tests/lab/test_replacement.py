"""What sites that run pam_slurm_adopt rely on, and the way from it to us."""

import re
import subprocess

import pytest

from node import ALL_GPUS, UNCONSTRAINED, Site, hooked


def test_its_arguments_keep_their_meaning(node):
    def use(arguments):
        node.use_stock_stack(*(f"{phase} required pam_gpu_adopt.so {arguments}" for phase in ("account", "session")))

    node.job("alice")
    node.settings("fence = no")
    use("action_no_jobs=ignore log_level=debug5 ignore_root=1 single_job_skip_rpc=1 nodename=node1 colour=blue")
    assert node.opens("bob") == ALL_GPUS
    assert node.opens("alice") == "nvidia0"
    assert "unknown settings, ignored: colour" in node.log("pam_gpu_adopt")
    use("service=login")
    assert node.opens("alice") == ALL_GPUS
    node.job("alice")
    use("action_unknown=deny")
    assert "unable to determine source job" in node.refusal("alice")
    use("action_unknown=allow")
    assert node.opens("alice") == ALL_GPUS


@pytest.mark.site(Site(slurm={"PrologFlags": "X11"}))
def test_x11_variables_are_the_jobs(node):
    node.sh("""touch /run/lab/jobs; cd /run/lab; setpriv --reuid=alice --regid=alice --clear-groups \
        env HOME=/home/alice DISPLAY=localhost:10 sh -c 'xauth add localhost:10 . $(mcookie); xauth add :10 . $(mcookie)
            setsid srun --x11 sh -c "echo \\$DISPLAY \\$XAUTHORITY; exec sleep 1000" >x11 2>x11.out &' </dev/null""")
    node.until("[ -s /run/lab/x11 ]")
    of_job = node.sh("cat /run/lab/x11")
    assert re.fullmatch(r"localhost:\d+\.0 /\S+", of_job)
    assert node.run("alice", "echo $DISPLAY $XAUTHORITY") == of_job
    node.settings("disable_x11 = 1")
    assert node.run("alice", "echo $DISPLAY $XAUTHORITY") == ""


def check_private_tmp(node):
    job = node.job("alice", script="echo private >/tmp/note; : >/run/lab/noted; exec sleep 1000")
    node.until("[ -e /run/lab/noted ]")
    assert node.attempt("cat /tmp/note").returncode != 0
    assert node.run("alice", "cat /tmp/note; opens; echo kept >$XDG_RUNTIME_DIR/note") == "private\nnvidia0"
    assert node.run("alice", "cat $XDG_RUNTIME_DIR/note") == "kept"
    return job


@pytest.mark.usual
@pytest.mark.own_site
def test_login_sees_the_jobs_private_tmp(node):
    if node.suite.slurm >= (25, 11):
        slurm = {"NamespaceType": "namespace/tmpfs"}
    else:
        slurm = {"JobContainerType": "job_container/tmpfs"}
    conf = "namespace.conf" if node.suite.slurm < (21, 8) else "job_container.conf"
    if not node.sh("find /usr/lib -name 'job_container_tmpfs.so' -o -name 'namespace_tmpfs.so'"):
        pytest.skip("this Slurm has no job_container/tmpfs")
    node.configure(Site(slurm=slurm, files={conf: "AutoBasePath=true\nBasePath=/var/lib/slurm-tmp\n"}))
    job = check_private_tmp(node)
    node.settings("join_container = false")
    assert node.ssh("alice", "cat /tmp/note").returncode == 1
    node.cancel(job)
    node.until(f"[ ! -e /run/gpu-adopt/runtime/{job} ]", 10)


@pytest.mark.own_site
def test_login_joins_the_jobs_pid_and_user_namespaces(node):
    if node.suite.slurm < (25, 11):
        pytest.skip("namespace/linux came with Slurm 25.11")
    node.configure(Site(slurm={"NamespaceType": "namespace/linux"}, files={"namespace.yaml": (
        "defaults:\n  auto_base_path: true\n  base_path: /var/lib/slurm-tmp\n"
        "  clone_ns_flags: [CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWUSER]\n")}))
    check_private_tmp(node)
    of_job = node.sh("cd /proc/$(pgrep -u alice -x sleep)/ns; readlink mnt pid user")
    assert not set(of_job.split()) & set(node.sh("cd /proc/1/ns; readlink mnt pid user").split())
    assert node.run("alice", "cd /proc/self/ns; readlink mnt pid user") == of_job


@pytest.mark.usual
@pytest.mark.parametrize("gather", ["cgroup", "linux"])
@pytest.mark.own_site
def test_login_is_accounted_to_the_extern_step(node, gather):
    if node.suite.slurm < (21, 8):
        pytest.skip("this sstat shows an extern step's processes but not its usage, with pam_slurm_adopt too")
    node.configure(Site(slurm={"JobAcctGatherType": f"jobacct_gather/{gather}", "JobAcctGatherFrequency": "1"}))
    job = node.job("alice")
    node.run("alice", "true")
    hog = "import time; a = bytearray(b'x') * (100 << 20); time.sleep(1000)"
    with subprocess.Popen(node.ssh_command("alice") + [f'python3 -c "{hog}"'], stdin=subprocess.DEVNULL):
        try:
            node.until(f"sstat -anP -j {job} -o JobID,MaxRSS | numfmt -d '|' --field=2 --from=iec --invalid=ignore | "
                       "awk -F '|' '/extern/ && $2 > 100 * 2^20 {seen = 1} END {exit !seen}'", 20)
            assert node.opens("alice") == "nvidia0"
            log = node.sh("cat /var/log/slurm/slurmd.log")
            assert not re.search(rf"\[{job}.extern.*(SIGPIPE|Unable|request)", log)
        finally:
            node.cancel(job)


@pytest.mark.site(Site(slurm={"SlurmdSpoolDir": "/var/lib/slurm/slurmd/%n-on-%h"}, cgroup=UNCONSTRAINED.cgroup,
                       node="NodeName=gpu_a.07 NodeHostname=node1",
                       gres_conf="NodeName=node1 Name=gpu File=/dev/nvidia[0-3]\n"
                                 "NodeName=gpu_a.[06-07] Name=gpu File=/dev/nvidia[3,2,1,0]\n"))
def test_node_name_that_differs_from_the_host_name_and_is_in_the_spool_directory(node):
    node.job("alice")
    assert node.opens("alice") == "nvidia3"


@pytest.mark.site(Site(cgroup=UNCONSTRAINED.cgroup, node="NodeName=elsewhere NodeHostname=other",
                       slurmd_options="-N elsewhere"))
def test_node_name_that_only_slurmds_command_line_gives(node):
    node.job("alice")
    assert node.opens("alice") == "nvidia0"


@pytest.mark.own_site
def test_dynamic_node_hands_out_only_the_gpus_that_it_was_given(node):
    if node.suite.slurm < (22, 5):
        pytest.skip("dynamic nodes came with Slurm 22.05")
    node.configure(Site(slurm={"MaxNodeCount": "4", "TreeWidth": "65533"}, node="",
                        slurmd_options="-Z --conf Gres=gpu:2"))
    node.job("alice", options="--mem=100")
    assert node.opens("alice") == "nvidia0"


@pytest.mark.site(Site(slurm={"SlurmctldParameters": "enable_configless"}, cgroup=UNCONSTRAINED.cgroup,
                       slurmd_options="--conf-server 127.0.0.1"))
def test_configless(node):
    node.job("alice")
    node.change("mv /etc/slurm /etc/slurm-away; rm -f /run/gpu-adopt/slurmd", "mv /etc/slurm-away /etc/slurm")
    assert node.opens("alice") == "nvidia0"


def test_lines_that_libslurm_would_die_on_drop_no_login(node):
    node.job("alice")
    node.change("printf 'FromTheFuture=yes\\nFromTheFuture half an edit\\n' >>/etc/slurm/slurm.conf; "
                "rm -f /run/gpu-adopt/slurmd", "sed -i /FromTheFuture/d /etc/slurm/slurm.conf")
    assert node.opens("alice") == "nvidia0"


@pytest.mark.site(UNCONSTRAINED)
def test_sshd_that_sees_only_a_part_of_the_cgroup_tree(node):
    if node.suite.cgroup_v1:
        pytest.skip("Slurm has no container root on cgroup v1")
    job = node.job("alice")
    node.change("""unshare --mount sh -ec 'mkdir /run/lab/part; mount --bind /sys/fs/cgroup/system.slice /run/lab/part
            umount -l /sys/fs/cgroup; mount --move /run/lab/part /sys/fs/cgroup
            sed -i /pam_systemd/d /etc/pam.d/common-session; /usr/sbin/sshd -p 2200 -o PidFile=/run/lab/sshd.pid'""",
                "kill $(cat /run/lab/sshd.pid); rmdir /sys/fs/cgroup/system.slice/gpu-adopt/watchers")
    seen = node.sh("ssh -p 2200 alice@127.0.0.1 'opens; echo $SLURM_JOB_ID; cat /proc/self/cgroup'").splitlines()
    assert seen[:2] == ["nvidia0", job] and "/step_extern/user/" in seen[2]


CONTAINER = """#!/bin/sh -e
# The first process of a container that has slurmd and sshd, and no systemd.
mkdir -p /run/gpu-adopt
for dir in /run/systemd /run/dbus /run/gpu-adopt; do mount -t tmpfs none $dir; done
top=/sys/fs/cgroup/pod
if [ "$1" = --cgroup ]; then
    umount -l /sys/fs/cgroup
    mount -t cgroup2 none /sys/fs/cgroup
    top=/sys/fs/cgroup
fi
mkdir -p $top/init $top/system.slice/slurmd
echo 0 >$top/init/cgroup.procs
for dir in $top $top/system.slice; do echo +cpuset +cpu +memory >$dir/cgroup.subtree_control; done
/usr/sbin/sshd -p 2200 -o PidFile=none
sh -c "echo 0 >$top/system.slice/slurmd/cgroup.procs; exec /usr/sbin/slurmd -D" &
wait
"""


@pytest.mark.parametrize("cgroup_namespace", ["", "--cgroup"])
@pytest.mark.own_site
def test_slurmd_and_sshd_in_a_container_with_no_systemd(node, cgroup_namespace):
    if node.suite.slurm < (23, 2):
        pytest.skip("Slurm runs in a container's cgroup from 23.02")
    node.configure(hooked(Site(cgroup={"ConstrainDevices": "no", "IgnoreSystemd": "yes"})))
    node.site = None
    node.write("/root/container", CONTAINER, "755")
    node.sh(f"""set -e; systemctl stop slurmd; echo +cpuset +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/pod
        setsid unshare --fork --pid --mount-proc sh -c 'echo 0 >/sys/fs/cgroup/pod/cgroup.procs
            exec unshare {cgroup_namespace} /root/container {cgroup_namespace}
            ' >/run/lab/container.out 2>&1 </dev/null &""")
    try:
        node.until("ss -ltn | grep :6818", 30)
        node.job("bob")
        job = node.job("alice", script="opens; exec sleep 1000")
        seen = node.sh("ssh -p 2200 alice@127.0.0.1 'opens; echo $SLURM_JOB_ID; cat /proc/self/cgroup'").splitlines()
        assert seen[:2] == ["nvidia1", job] and node.sh(f"cat /run/lab/{job}.out") == "nvidia1"
        assert seen[2].startswith(f"0::{'' if cgroup_namespace else '/pod'}/system.slice/")
    finally:
        node.sh("rm -f /run/lab/jobs; echo 1 >/sys/fs/cgroup/pod/cgroup.kill")
        node.until("find /sys/fs/cgroup/pod -depth -type d -delete")


@pytest.mark.usual
def test_enable_replaces_pam_slurm_adopt_and_disable_restores_it(node):
    node.use_stock_stack("-account required pam_slurm_adopt.so action_adopt_failure=allow disable_x11=1")
    before = node.sh("sha256sum /etc/pam.d/*")
    node.job("alice")
    assert "action_adopt_failure=allow" in node.sh("gpu-adopt enable 2>&1")
    assert node.sh("grep -E '^[^#]*pam_(slurm|gpu)_adopt' /etc/pam.d/sshd | sed 's/.* pam_/pam_/'").splitlines() == [
        "pam_gpu_adopt.so disable_x11=1"] * 2
    assert node.opens("alice") == "nvidia0"
    enabled = node.sh("sha256sum /etc/pam.d/*")
    node.sh("gpu-adopt enable")
    assert node.sh("sha256sum /etc/pam.d/*") == enabled
    node.sh("gpu-adopt disable")
    assert node.sh("sha256sum /etc/pam.d/*") == before
    assert node.opens("alice") == ALL_GPUS


def test_enable_beside_pam_slurm_adopt_only_logs_under_enforce_no(node):
    node.use_stock_stack("account required pam_slurm_adopt.so")
    node.settings("enforce = no")
    node.sh("gpu-adopt enable")
    node.job("alice")
    assert node.opens("alice") == ALL_GPUS
    assert node.audit()["result"] == "would-adopt"
    assert "Access denied by pam_slurm_adopt" in node.refusal("bob")
    assert "Once enforce=no is taken out:" in node.sh("gpu-adopt enable --dry-run")


@pytest.mark.site(Site(slurm={"PrologFlags": ""}))
def test_enable_on_a_node_in_use_lists_what_is_affected_and_asks(node):
    node.use_stock_stack()
    node.sh("sed -i '1i account sufficient pam_succeed_if.so user = carol' /etc/pam.d/sshd")
    job = node.job("alice")
    with subprocess.Popen(node.ssh_command("bob") + ["exec sleep 1001"], stdin=subprocess.DEVNULL) as login:
        try:
            node.until("pgrep -fx 'sleep 1001'")
            unasked = node.attempt("gpu-adopt enable 2>&1")
            assert unasked.returncode == 1
            for words in (f"Job {job} of alice has no extern step", "bob is logged in outside any job",
                          "/etc/pam.d/sshd:1", "--yes"):
                assert words in unasked.stdout
            for answer, enabled in (("n", False), ("y", True)):
                node.attempt("script -qec 'gpu-adopt enable' /dev/null", f"{answer}\n")
                assert ("pam_gpu_adopt" in node.sh("cat /etc/pam.d/sshd")) == enabled
            assert node.sh("pgrep -cfx 'sleep 100[01]'") == "2"
        finally:
            login.kill()


def test_shipped_examples_work(node):
    example = (node.source / "pam.d-example").read_text()
    marker = "# The distribution's own account and session lines go here, unchanged.\n"
    node.write("/etc/pam.d/sshd", example.replace(marker, node.sh("cat /root/stock-sshd") + "\n"))
    node.job("alice")
    assert node.opens("alice") == "nvidia0"
    node.refusal("bob")
    node.write("/run/lab/sshd_config", (node.source / "sshd_config.example").read_text())
    assert "usepam yes" in node.sh("sshd -T -f /run/lab/sshd_config").lower()
