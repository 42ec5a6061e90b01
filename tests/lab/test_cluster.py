"""Two guests: logins from one node to the other."""

import pytest

from client import Client
from node import ALL_GPUS, second_node

pytestmark = pytest.mark.own_site

WHERE = "echo $(hostname) $SLURM_JOB_ID $(opens)"
QUESTIONS = 'echo $1 >>/run/lab/asked; exec /root/helpers/slurm-query "$@"'


@pytest.fixture(scope="module")
def second(booted):
    with second_node(booted) as second:
        yield second


@pytest.fixture
def node2(second):
    yield second
    print(second.attempt("journalctl --output=cat --after-cursor=$(cat /run/lab/cursor) | grep -a 'gpu.adopt' | tail;"
                         "lab-reset").stdout)


def launcher(node, command, options="--nodes=2"):
    """A job that runs the command on node1 when launch() says so."""
    return node.job("alice", options=options, script=f"""while true; do
        until rm go$SLURM_JOB_ID 2>/dev/null; do sleep 0.2; done
        {command} >out$SLURM_JOB_ID 2>&1; mv out$SLURM_JOB_ID done$SLURM_JOB_ID; done""")


def launch(node, job):
    node.sh(f"runuser -u alice touch /run/lab/go{job}")
    node.until(f"[ -e /run/lab/done{job} ]")
    return node.sh(f"cat /run/lab/done{job}; rm /run/lab/done{job}")


def asked(node2):
    return node2.sh("touch /run/lab/asked; cat /run/lab/asked; rm /run/lab/asked").split()


@pytest.mark.usual
def test_open_mpi_over_plain_ssh_lands_in_the_job_that_launched_it(node2, node):
    node.job("bob", options="--nodelist=node1")
    rank = "echo $(hostname) $(gpu-adopt status | grep -o in.job.[0-9]*) $(opens) >>/run/lab/ranks; exec sleep 1001"
    # With no SLURM_ variable, Open MPI knows nothing but ssh.
    older = node.job("alice", options="--nodes=2", script=f"""until [ -e go ]; do sleep 0.2; done
        env -i HOME=/home/alice PATH=$PATH mpirun --bind-to none --host node1:2,node2:2 sh -c '{rank}'""")
    node.job("alice", options="--nodes=2")
    # Under emulation, learning two jobs' nodes and asking the source can together take longer than a login may.
    node2.run("alice", "true")
    node.sh("touch /run/lab/go")
    for machine, gpu in ((node, "nvidia1"), (node2, "nvidia0")):
        machine.until("[ $(pgrep -cfx 'sleep 1001') = 2 ]", 120)
        assert machine.sh("cat /run/lab/ranks").splitlines() == [f"{machine.name} in job {older} {gpu}"] * 2
    assert (node2.audit()["job"], node2.audit()["why"], node2.audit()["source"]) == (older, "source", "192.0.2.1")
    node.cancel(older)
    for machine in (node, node2):
        machine.until("! pgrep -f '^sleep 1001|orte[d]|prte[d]'", 10)


def test_source_is_asked_only_if_the_node_lists_leave_a_doubt(node2, node):
    node2.replace_helper("slurm-query", QUESTIONS)
    wide = launcher(node, f"ssh node2 '{WHERE}'")
    narrow = node.submit("alice", "--gres=gpu:1 --nodelist=node2")
    node2.until(f"[ -e /run/lab/{narrow}.started ]")
    assert launch(node, wide) == f"node2 {wide} nvidia0"
    assert asked(node2) == ["nodes", "nodes"]

    # From a machine that is in neither job, as a login node is.
    other = launcher(node, f"ssh node2 '{WHERE}'")
    assert node2.run("alice", WHERE) == node2.run("alice", WHERE) == f"node2 {other} nvidia2"
    assert (asked(node2), node2.audit()["why"] != "source") == (["nodes"], True)
    assert launch(node, wide) == f"node2 {wide} nvidia0"
    assert asked(node2) == ["source"]

    node.change("pkill -STOP -x slurmd", "pkill -CONT -x slurmd")
    node2.run("alice", f"gpu-adopt use {narrow}")
    assert launch(node, wide) == f"node2 {narrow} nvidia1"
    assert "Cannot tell which job this connection comes from" in node2.audit()["detail"]
    node.sh("pkill -CONT -x slurmd")

    bobs = node.submit("bob", "--gres=gpu:1 --nodelist=node2")
    node2.until(f"[ -e /run/lab/{bobs}.started ]")
    node2.replace_helper("slurm-query", f"echo source {bobs}")
    assert launch(node, wide) == f"node2 {narrow} nvidia1"


def test_one_alias_follows_its_job_to_a_node_with_other_host_keys(node2, node):
    with Client(node, "alice") as client:
        for machine in (node, node2):
            job = node.submit("alice", f"--gres=gpu:1 --job-name=dev --nodelist={machine.name}")
            assert client.run("dev.gpu", WHERE).stdout.strip() == f"{machine.name} {job} nvidia0"
            if machine is node2:
                node2.change("cp -a /etc/ssh /run/lab/ssh; ssh-keygen -q -t ed25519 -N '' -f /run/lab/other;"
                             "cp /run/lab/other.pub /etc/ssh/ssh_host_ed25519_key.pub", "cp -a /run/lab/ssh /etc/")
                assert "Host key verification failed" in client.run("dev.gpu", WHERE).stderr
            node.cancel(job)


def test_lingering_units_are_fenced_also_after_a_reboot(node2, node):
    def opened():
        node2.until("[ -e /home/alice/opened ]")
        return node2.sh("cat /home/alice/opened; rm /home/alice/opened")

    job = node.submit("alice", "--nodelist=node2")
    node2.until(f"[ -e /run/lab/{job}.started ]")
    # polkit lets anyone linger.
    node2.run("alice", """mkdir -p .config/systemd/user; cd .config/systemd/user; export XDG_RUNTIME_DIR=/run/user/1000
        printf '[Service]\\nExecStart=sh -c "opens >o; mv o opened"\\n' >lab.service
        printf '[Install]\\nWantedBy=default.target\\n' >>lab.service
        systemctl --user enable --now lab && loginctl enable-linger alice""")
    assert opened() == ""
    node.cancel(job)
    node2.reboot()
    assert opened() == ""
    assert node2.sh("findmnt -no FSTYPE /run/gpu-adopt/use") == "tmpfs"
    node2.settings("fence = no")
    node2.sh("systemctl stop user-1000.slice; systemctl start user@1000")
    assert opened() == ALL_GPUS
