"""doctor on a running node: what only shows there, and that its fixes have the effect that they promise."""

import json
import shlex

import pytest

from node import ALL_GPUS, MIG, Site

SLURMS = "account required pam_slurm_adopt.so"
AS_ALICE = "setpriv --reuid=alice --regid=alice --init-groups"
HEALTH_CHECK = "/usr/libexec/gpu-adopt/health-check"
DROP_INS = "/usr/lib/systemd/system/user-runtime-dir@.service.d"
SSHD_OPTIONS = "/etc/ssh/sshd_config.d/0-test.conf"


def report(node, options="", prefix=""):
    return json.loads(node.attempt(f"{prefix} gpu-adopt doctor --json {options}").stdout)


def findings(node, options="", prefix=""):
    return {finding["id"]: finding for finding in report(node, options, prefix)["findings"]}


def problems(node):
    return [id for id, finding in findings(node).items() if finding["level"] != "ok"]


def cure(node, id, level, options=""):
    """Runs the finding's fix as it is printed. The admin says yes when asked, and deletes the line in an editor."""
    finding = findings(node, options)[id]
    assert finding["level"] == level
    node.sh(f"""printf '#!/bin/sh\\nsed -i "${{1#+}}d" "$2"\\n' | install /dev/stdin /usr/local/bin/delete-line
        echo y | EDITOR=delete-line script -qec {shlex.quote(finding['fix'])} /dev/null""")
    assert id not in findings(node, options)
    return finding


def set_sshd_option(node, line):
    node.change(f"echo {shlex.quote(line)} >{SSHD_OPTIONS}", f"rm {SSHD_OPTIONS}; systemctl restart ssh")


@pytest.mark.core
def test_fresh_node_is_clean_and_a_trial_login_is_confined(node):
    job = node.job("alice")
    listing = "find /etc /run/systemd/system* /var/lib/slurm/slurmd -printf '%p %C@\\n'"
    before = node.sh(listing)
    assert node.sh("gpu-adopt doctor --brief") == "ok"
    assert node.sh(listing) == before

    seen = report(node, "--user alice")
    assert seen["unchecked"] == []
    assert [finding for finding in seen["findings"] if finding["level"] != "ok"] == []
    messages = {finding["id"]: finding["message"] for finding in seen["findings"]}
    assert {"sshd.pam", "pam.stack", "slurm.setup", "gpu.inventory", "systemd.fence"} <= messages.keys()
    assert ("v1" if node.suite.cgroup_v1 else "v2") in messages["cgroup.mode"]
    assert f"to job {job}, in the cgroup /" in messages["pam.trial"] and "step_extern" in messages["pam.trial"]
    assert messages["pam.trial"].endswith(" opens /dev/nvidia0.")


def test_trial_of_a_user_with_no_job_and_of_an_admin(node):
    assert "you have no active jobs" in findings(node, "--user bob")["pam.trial"]["message"]
    of_admin = findings(node, "--user admin")["pam.trial"]
    assert "/dev/nvidia3. That is as it should be for an admin" in of_admin["message"]
    assert 'there is no user "nobody-here"' in node.attempt("gpu-adopt doctor --user nobody-here").stderr


@pytest.mark.usual
def test_pam_slurm_adopt_on_a_stock_stack_is_explained_and_mended(node):
    node.job("alice")
    node.use_stock_stack(SLURMS)
    # From an admin's own SSH session, in which pam_systemd would have left the trial alone.
    seen = json.loads(node.ssh("root", "gpu-adopt doctor --json --user alice").stdout)["findings"]
    faults = [finding for finding in seen if finding["level"] == "fault"]
    assert [fault["id"] for fault in faults] == ["pam.systemd", "sshd.keyboard-interactive", "pam.trial-unconfined"]
    assert "user.slice" in faults[-1]["message"]
    assert node.opens("alice") == ALL_GPUS

    cure(node, "pam.trial-unconfined", "fault", "--user alice")
    assert node.opens("alice") == "nvidia0"
    assert problems(node) == []


def test_trial_that_is_refused_despite_a_job(node):
    node.job("alice")
    node.settings("join_container = ture\n")
    assert 'cannot be "ture"' in cure(node, "pam.trial-refused", "fault", "--user alice")["message"]

    # As pam_selinux says in enforcing mode, where logins through sshd work.
    node.write("/run/lab/words", "A valid context for alice could not be obtained.\n")
    node.sh("sed -i '1i account requisite pam_nologin.so file=/run/lab/words' /etc/pam.d/sshd")
    seen = report(node, "--user alice")
    assert "pam_selinux" in seen["unchecked"][0] and "pam.trial" not in str(seen["findings"])


def test_module_whose_library_has_gone(node):
    node.use_stock_stack(SLURMS)
    module = node.sh("dpkg -L libpam-slurm-adopt | grep 'pam_slurm_adopt.so$'")
    node.change(f"sed -i.bak 's/libslurm\\.so/libslurx.so/; s/libslurmfull/libslurxfull/' {module}",
                f"mv {module}.bak {module}")
    assert "libslurx" in cure(node, "pam.module-missing", "fault")["message"]


def test_user_is_told_what_was_not_checked(node):
    seen = report(node, prefix=AS_ALICE)
    assert [finding for finding in seen["findings"] if finding["level"] != "ok"] == []
    assert "running jobs (needs root)" in seen["unchecked"]
    assert "only root" in node.attempt(f"{AS_ALICE} gpu-adopt doctor --user alice").stderr
    node.use_stock_stack(SLURMS)
    assert "pam.systemd" in findings(node, prefix=AS_ALICE)


def test_sshd_that_uses_no_pam(node):
    set_sshd_option(node, "UsePAM no")
    node.sh("systemctl restart ssh")
    assert node.opens("bob") == ALL_GPUS
    assert cure(node, "sshd.use-pam", "fault")["file"] == SSHD_OPTIONS
    assert "no active jobs" in node.refusal("bob")


def test_line_that_sshd_rejects(node):
    set_sshd_option(node, "UsePam")
    assert cure(node, "sshd.config", "warning")["file"] == SSHD_OPTIONS


def test_penalties_for_a_gate_in_the_account_phase(node):
    if not node.attempt("ls /usr/lib/openssh/sshd-session").stdout:
        pytest.skip("OpenSSH has penalties from 9.8")
    set_sshd_option(node, "PerSourcePenalties yes")
    assert problems(node) == []
    node.use_stock_stack(SLURMS)
    cure(node, "sshd.penalties", "warning")
    assert "authfail:0" in node.sh("sshd -T")


def test_group_of_admins_that_does_not_exist(node):
    node.settings("admins = sudo, hpc-stafff\n")
    assert "hpc-stafff" in cure(node, "pam.admins-unknown", "warning")["message"]


def test_kernel_that_refuses_the_filter_and_the_tip_for_faster_logins(node):
    if node.suite.cgroup_v1:
        pytest.skip("both are of cgroup v2")
    assert findings(node, prefix="setpriv --bounding-set=-all")["cgroup.bpf"]["level"] == "fault"
    node.change("true", "mount --options-mode=ignore -o remount,nsdelegate,memory_recursiveprot /sys/fs/cgroup")
    cure(node, "cgroup.favordynmods", "ok")
    assert "nsdelegate" in node.sh("findmnt /sys/fs/cgroup")


def test_slice_that_began_while_systemd_had_not_read_the_fence(node):
    node.change(f"mv {DROP_INS} /root/drop-ins; systemctl daemon-reload; systemctl start user@{{0,$(id -u bob)}}; "
                f"mv /root/drop-ins {DROP_INS}", "systemctl stop user@0; systemctl daemon-reload")
    cure(node, "systemd.reload", "warning")
    cure(node, "systemd.slice-open", "warning")
    assert node.sh("systemd-run -qP --slice=user-$(id -u bob).slice opens") == ""


def test_host_with_no_slurmd(node):
    node.change("systemctl stop slurmd", "systemctl start slurmd")
    cure(node, "slurm.no-slurmd", "fault", "--node login1")
    assert findings(node, "--node login1")["slurm.no-compute-node"]["level"] == "ok"
    assert node.run("bob", "echo in") == "in"
    cure(node, "slurm.slurmd-down", "warning")


@pytest.mark.usual
def test_health_check_drains_on_a_fault_and_undoes_only_its_own_drain(node):
    def state():
        return node.sh(f"env -i SLURMD_NODENAME=node1 {HEALTH_CHECK}; sinfo --noheader --format='%t %E' | tr -d '*'")

    node.change("true", "scontrol update NodeName=node1 State=RESUME")
    node.settings("enforce = maybe\n")
    assert state() == "drain gpu-adopt: pam.setting-bad"
    node.settings("")
    assert state().startswith("idle ")
    node.settings("enforce = maybe\n")
    assert state() == "drain gpu-adopt: pam.setting-bad"

    node.sh("scontrol update NodeName=node1 State=DRAIN Reason='bad DIMM'")
    assert state() == "drain bad DIMM"
    node.settings("")
    assert state() == "drain bad DIMM"


@pytest.mark.own_site
def test_slurm_runs_the_health_check_and_its_fixes_give_confined_logins(node):
    node.configure(Site(slurm={"PrologFlags": "", "HealthCheckInterval": "2"}, cgroup={"ConstrainDevices": ""}))
    node.site = None
    job = node.job("alice")
    assert problems(node) == ["slurm.prolog-flags", "slurm.constrain-devices"]
    node.sh(f"echo HealthCheckProgram={HEALTH_CHECK} >>/etc/slurm/slurm.conf; systemctl restart slurmctld slurmd")
    node.until("[ \"$(sinfo --noheader --format=%E)\" = 'gpu-adopt: slurm.prolog-flags' ]")

    cure(node, "slurm.prolog-flags", "fault")
    cure(node, "slurm.constrain-devices", "warning")
    node.until("sinfo --noheader --format=%t | grep -q 'mix\\|alloc'")
    node.sh("sed -i /HealthCheck/d /etc/slurm/slurm.conf; systemctl restart slurmctld slurmd")
    node.until("sinfo --noheader --format=%t | grep -qx 'mix\\|alloc'")
    finding = findings(node)["slurm.old-job"]
    assert f"Job {job} has no extern step" in finding["message"]

    node.sh(finding["fix"])
    node.until(f"[ $(squeue --noheader --format=%t --jobs={job}) = PD ]")
    node.cancel(job)
    node.job("alice")
    assert problems(node) == []
    assert node.opens("alice") == "nvidia0"


@pytest.mark.own_site
def test_job_that_slurm_left_without_a_filter(node):
    if node.suite.slurm != (22, 5):
        pytest.skip("only 22.05 runs a job whose filter failed to load")
    node.configure(MIG)
    node.job("alice")
    node.site = None
    cure(node, "slurm.job-unfiltered", "fault")
    assert problems(node) == ["slurm.old-job"]
