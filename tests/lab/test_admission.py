"""Who is refused, with what words, and who gets in whatever happens."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from node import ALL_GPUS, Site

SLOW_PROLOG = Site(slurm={"Prolog": "/etc/slurm/prolog"},
                   files={"prolog": "#!/bin/sh\n: >/run/lab/prolog\nuntil [ -e /run/lab/go ]; do sleep 0.1; done\n"
                                    "sleep 0.5\n"})


@pytest.mark.core
@pytest.mark.parametrize("method", ["publickey", "password", "keyboard-interactive"])
def test_user_with_no_job_is_refused_and_told_why(node, method):
    node.job("bob")
    assert "Access denied by pam_gpu_adopt: you have no active jobs on this node" in node.refusal("alice", method)
    audit = node.audit()
    assert (audit["user"], audit["result"], audit["reason"]) == ("alice", "refused", "no-job")


@pytest.mark.usual
def test_session_phase_decides_afresh(node):
    node.use_stock_stack("session required pam_gpu_adopt.so")
    assert "no active jobs" in node.refusal("alice")


def test_account_line_alone_refuses_and_names_the_missing_line(node):
    node.use_stock_stack("account required pam_gpu_adopt.so")
    node.job("alice")
    assert 'lacks the line "session required pam_gpu_adopt.so"' in node.refusal("alice")
    assert node.opens("root") == node.opens("admin") == ALL_GPUS


@pytest.mark.usual
@pytest.mark.site(SLOW_PROLOG)
def test_starting_job_is_waited_for_briefly(node):
    job = node.submit("alice", "--gres=gpu:1")
    node.until("[ -e /run/lab/prolog ]")
    assert f"job {job} is still starting" in node.refusal("alice")
    assert node.audit()["reason"] == "starting"
    assert "no active jobs" in node.refusal("bob")

    # The Prolog is let go only once the login has come as far as the account phase.
    node.sh("sed -i '1i account optional pam_exec.so /usr/bin/touch /run/lab/go' /etc/pam.d/sshd")
    assert node.opens("alice") == "nvidia0"


@pytest.mark.core
def test_suspended_job_is_not_entered(node):
    job = node.job("alice")
    node.suspend(job)
    assert f"job {job} is suspended" in node.refusal("alice")
    node.sh(f"scontrol resume {job}")
    node.until(f"! {node.FROZEN}")
    assert node.opens("alice") == "nvidia0"


@pytest.mark.site(Site(slurm={"KillWait": "10"}))
def test_ending_job_is_not_entered(node):
    job = node.job("alice", script="trap '' TERM; exec sleep 1000")
    node.sh(f"scancel {job}")
    node.until(f"! ss -xl | grep _{job}.4294967292")
    said = node.refusal("alice")
    assert "no active jobs" in said and "PrologFlags" not in said


@pytest.mark.site(Site(slurm={"PrologFlags": ""}))
def test_job_with_no_extern_step_is_named(node):
    job = node.job("alice")
    said = node.refusal("alice")
    assert f"job {job} has no extern step" in said and "PrologFlags=Contain" in said
    assert "no active jobs" in node.refusal("bob")


@pytest.mark.usual
def test_another_users_stopped_step_delays_nobody(node):
    seen = node.job("bob")
    node.job("alice")
    assert node.opens("alice") == "nvidia1"
    unseen = node.job("carol")
    node.sh(f"kill -STOP {node.keeper(seen)} {node.keeper(unseen)}")
    assert node.opens("alice") == "nvidia1"
    assert f"the slurmstepd of job {seen} does not answer" in node.refusal("bob")


@pytest.mark.usual
def test_login_is_refused_if_the_kernel_would_open_a_foreign_gpu(node):
    job = node.job("alice")
    node.run("alice", "true")
    # The name stays that of another job's GPU, but it now stands for a device that no rule covers.
    node.change("rm /dev/nvidia3; mknod -m 666 /dev/nvidia3 c 240 0",
                "rm /dev/nvidia3; systemd-tmpfiles --create lab-gpus.conf")
    said = node.refusal("alice")
    assert f"could not confine this login to job {job}: /dev/nvidia3 is not the job's, yet it would open" in said
    assert node.audit()["reason"] == "enforcement"


def test_login_that_cannot_be_confined_is_let_in_if_the_site_says_so(node):
    node.job("alice")
    node.replace_helper("prepare-job", "")
    node.settings("action_adopt_failure = allow")
    assert "/user.slice/" in node.run("alice", "cat /proc/self/cgroup")


@pytest.mark.usual
def test_root_and_admins_get_in_whatever_is_broken(node):
    node.job("alice")
    node.settings("enforce = perhaps\n")
    assert "gpu-adopt.conf:1: enforce cannot be" in node.refusal("alice")
    assert node.opens("root") == node.opens("admin") == node.opens("backupd") == ALL_GPUS

    node.settings("")
    node.change(f"mv {node.module} /root/module", f"mv /root/module {node.module}")
    node.refusal("alice")
    for method in ("publickey", "keyboard-interactive"):
        assert node.opens("admin", method) == ALL_GPUS
    assert node.opens("root") == ALL_GPUS


def test_admin_is_adopted_with_a_job_and_told_otherwise(node):
    assert node.greeting("admin") == [
        "This login is not confined to a job. You are let in as an admin: you have no active jobs on this node."]
    assert node.audit()["result"] == "admin"
    node.job("admin")
    assert node.opens("admin") == "nvidia0"


def test_exempt_users_and_groups_are_neither_refused_nor_adopted(node):
    node.settings("Exempt\t= \"carol, @bob\"  # staff\r\n")
    node.job("bob")
    assert node.opens("carol") == node.opens("bob") == ALL_GPUS
    assert node.greeting("bob") == ["This login is not confined to a job: you are exempt."]
    node.refusal("alice")


def test_enforce_no_only_logs(node):
    node.settings("enforce = no")
    job = node.job("alice")
    assert node.run("alice", "opens; echo $SLURM_JOB_ID $XDG_RUNTIME_DIR") == f"{ALL_GPUS}\n/run/user/1000"
    assert (node.audit()["result"], node.audit()["job"]) == ("would-adopt", job)
    assert node.opens("bob") == ALL_GPUS
    assert node.audit()["result"] == "would-refuse"
    assert node.greeting("alice") == []
    assert node.attempt(f"ls /run/gpu-adopt/jobs/{job}").returncode != 0


@pytest.mark.core
def test_retrying_client_does_not_get_its_address_shut_out(node):
    def root_is_shut_out_after_retries():
        node.sh("systemctl restart ssh")
        with ThreadPoolExecutor(6) as pool:
            said = list(pool.map(node.refusal, ["bob"] * 6))
        assert any("you have no active jobs" in text for text in said)
        return node.ssh("root", "true").returncode != 0

    if "persourcepenalties" not in node.sh("sshd -T").lower():
        pytest.skip("PerSourcePenalties came with OpenSSH 9.8")
    options = "/etc/ssh/sshd_config.d/lab.conf"
    node.change(f"sed -i /PerSource/d {options}", f"echo PerSourcePenalties no >>{options}; systemctl restart ssh")
    assert not root_is_shut_out_after_retries()
    assert node.log("pam_gpu_adopt").count("result=refused") == 6
    assert "user@1001" not in node.log()
    assert node.ssh("bob", None, "-N").returncode == 255
    node.use_stock_stack("account required pam_slurm_adopt.so")
    assert root_is_shut_out_after_retries()


@pytest.mark.core
@pytest.mark.own_site
def test_login_is_not_let_into_a_job_that_runs_its_own_prolog(node):
    if node.suite.slurm < (24, 5):
        pytest.skip("RunInJob came with Slurm 24.05")
    node.configure(Site(slurm=SLOW_PROLOG.slurm | {"PrologFlags": "RunInJob"}, files=SLOW_PROLOG.files))
    job = node.submit("alice", "--gres=gpu:1")
    try:
        node.until("[ -e /run/lab/prolog ]")
        assert f"job {job} is still starting" in node.refusal("alice")
    finally:
        node.sh("touch /run/lab/go")
    node.until(f"[ -e /run/lab/{job}.started ]")
    assert node.opens("alice") == "nvidia0"
