"""What sites have reported of pam_slurm_adopt, where no other case shows that it cannot happen here."""

import pytest

from client import Client
from node import ALL_GPUS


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


def test_plain_proxy_jump_is_confined_and_forwards_as_an_ide_needs(node):
    job = node.job("alice")
    jump = ["-Jgpu-login", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null",
            f"-oIdentityFile={node.image.key}"]
    with Client(node, "alice") as client:
        assert client.run("alice@node1", "echo $SLURM_JOB_ID $(opens)", *jump).stdout == f"{job} nvidia0\n"
        with client.start("alice@node1", "-W127.0.0.1:2222", *jump) as tunnel:
            assert tunnel.stdout.readline().startswith("SSH-2.0-")


def test_ssh_server_under_another_service_name_is_found_open_and_then_confined(node):
    node.job("alice")
    # Before 9.8 the service is the program's name.
    node.change("""cp /root/stock-sshd /etc/pam.d/hpnsshd; ln -s sshd /usr/sbin/hpnsshd
        named=$(sshd -T | sed -n 's/^pamservicename .*/-oPAMServiceName=hpnsshd/Ip')
        /usr/sbin/hpnsshd -p 2223 -oPidFile=/run/lab/hpnsshd $named""",
                "kill $(cat /run/lab/hpnsshd); rm /etc/pam.d/hpnsshd /usr/sbin/hpnsshd")
    node.until("[ -s /run/lab/hpnsshd ]")
    assert node.sh("ssh -p 2223 alice@127.0.0.1 opens") == ALL_GPUS
    assert node.attempt("gpu-adopt doctor --brief --service hpnsshd").stdout.startswith("fault")
    node.sh("gpu-adopt enable --yes --service hpnsshd && gpu-adopt doctor --service hpnsshd")
    assert node.sh("ssh -p 2223 alice@127.0.0.1 opens") == "nvidia0"
    assert node.attempt("ssh -p 2223 bob@127.0.0.1 true").returncode != 0
