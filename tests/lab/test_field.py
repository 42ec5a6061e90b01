"""What sites have reported of pam_slurm_adopt, where no other case shows that it cannot happen here."""

import pytest


@pytest.mark.core
def test_keyboard_interactive_login_leaves_the_user_slice_in_every_hierarchy_and_ends_with_the_job(node):
    job = node.job("alice")
    cgroups = node.run("alice", "setsid sleep 1001 >/dev/null 2>&1 & cat /proc/self/cgroup", "keyboard-interactive")
    assert "step_extern" in cgroups and "user.slice" not in cgroups
    node.sh("pgrep -fx 'sleep 1001'")
    node.cancel(job)
    node.until("! pgrep -fx 'sleep 1001'", 10)


def test_local_user_who_skips_the_account_line_is_still_refused_or_confined(node):
    node.use_stock_stack("account sufficient pam_localuser.so", "account required pam_gpu_adopt.so",
                         "session required pam_gpu_adopt.so")
    node.job("alice")
    assert node.opens("alice") == "nvidia0"
    node.refusal("bob")


def test_slurm_conf_in_the_callers_environment_does_not_steer_the_module(node):
    node.job("alice")
    node.write("/run/lab/slurm.conf", "SlurmdSpoolDir=/run/lab\nNodeName=elsewhere NodeHostname=node1\n")
    node.change("rm /run/gpu-adopt/slurmd; systemctl set-environment SLURM_CONF=/run/lab/slurm.conf "
                "SLURMD_NODENAME=elsewhere; systemctl restart ssh",
                "systemctl unset-environment SLURM_CONF SLURMD_NODENAME; systemctl restart ssh")
    assert node.opens("alice") == "nvidia0"
