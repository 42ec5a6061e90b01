"""`ssh JOB.gpu` from a client outside the cluster. The lab's second sshd, which has no PAM, is the login node's."""

import subprocess

import pytest

from client import Client

WHERE = "echo $SLURM_JOB_ID $(opens)"


@pytest.fixture
def client(node):
    with Client(node, "alice") as client:
        yield client


@pytest.mark.usual
def test_two_aliases_reach_two_jobs_at_once_whatever_the_login_method(node, client):
    first = node.job("alice", options="--job-name=Dev")
    second = node.job("alice")
    with client.start("Dev.gpu", f"{WHERE}; cat", "-oControlMaster=auto") as held:
        assert held.stdout.readline().strip() == f"{first} nvidia0"
        assert node.audit()["why"] == "connect"
        for method in ("keyboard-interactive", "password"):
            options = ("-oControlMaster=auto", f"-oPreferredAuthentications={method}")
            assert client.run(f"{second}.gpu", WHERE, *options).stdout.strip() == f"{second} nvidia1"
        assert client.run("Dev.gpu", WHERE).stdout.strip() == f"{first} nvidia0"
        assert node.log("result=adopted").count("why=connect") == 3
        node.until("! pgrep -f '[c]onnect-agent'")


def test_waits_aloud_for_a_pending_job(node, client):
    node.job("alice")
    job = node.submit("alice", "--hold --gres=gpu:1 --job-name=late")
    with client.start("late.gpu", WHERE, stderr=subprocess.PIPE) as login:
        assert f"job {job} is pending; waiting" in login.stderr.readline()
        node.sh(f"scontrol release {job}")
        assert login.stdout.read().strip() == f"{job} nvidia1"


def test_refuses_what_is_not_exactly_one_of_the_users_jobs(node, client):
    bobs = node.job("bob")
    first, second = (node.job("alice", options="--job-name=twin") for _ in range(2))
    for word, cause in ((bobs, "is none of your jobs"), ("twin", "several of your jobs are named")):
        result = client.run(f"{word}.gpu", "true")
        assert result.returncode == 255
        assert cause in result.stderr and f"  {first}  twin\n  {second}  twin" in result.stderr


def test_login_does_not_go_to_another_job_if_its_own_ends_meanwhile(node, client, tmp_path):
    first = node.job("alice")
    node.job("alice")
    askpass = tmp_path / "askpass"
    askpass.write_text("#!/bin/sh\necho asked >&2\n"
                       f"until [ -e {tmp_path}/go ]; do sleep 0.2; done; echo lab-password\n")
    askpass.chmod(0o755)
    client.environment["SSH_ASKPASS"] = str(askpass)
    with client.start(f"{first}.gpu", WHERE, "-oPreferredAuthentications=password", stderr=subprocess.PIPE) as login:
        assert login.stderr.readline() == "asked\n"
        node.cancel(first)
        (tmp_path / "go").touch()
        assert (login.stdout.read(), login.wait()) == ("", 255)
