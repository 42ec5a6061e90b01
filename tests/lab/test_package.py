"""Installing, upgrading and removing, on a node that has never had the product."""

import re
import shlex
import subprocess
import tarfile
from contextlib import contextmanager

import pytest

from node import ALL_GPUS, UNCONSTRAINED

MODULE, QUERY = "libpam-gpu-adopt", "gpu-adopt-slurm-query"
DEBS = "/root/debs"
STACKS = "sha256sum /etc/pam.d/*"


@pytest.fixture(scope="session")
def debs(booted):
    """Puts the packages on the node, with a later release of the module's in `next`."""
    directory = booted.image.build("building the packages", f"""
        rm -rf packages unpacked
        /source/scripts/package deb --output packages{DEBS}
        dpkg-deb --raw-extract packages{DEBS}/{MODULE}_*.deb unpacked
        sed -i 's/^Version: .*/&.1/' unpacked/DEBIAN/control
        dpkg-deb -Znone --build unpacked packages{DEBS}/next
        tar -C packages -cf packages.tar .""")
    booted.unpack(directory / "packages.tar")
    booted.sh("rm -f /var/lib/man-db/auto-update")  # indexing takes minutes under emulation


@pytest.fixture
def fresh(node):
    """The node without the lab's own build, which it gets back afterwards."""
    with tarfile.open(node.image.product) as product:
        files = [member.name for member in product if not member.isdir()]
    node.sh(f"/usr/libexec/gpu-adopt/before-removal && cd / && rm {shlex.join(files)} && systemctl daemon-reload")
    yield node
    node.sh(f"rm -f /etc/pam.d/lab-*; cp /root/pam.d/* /etc/pam.d/; dpkg --purge {MODULE} {QUERY}")
    node.unpack(node.image.product)
    node.sh("systemctl daemon-reload")
    node.enable()


@contextmanager
def live_login(node, user):
    """A login that stays, as a function that asks it where it is and what it opens."""
    with subprocess.Popen(node.ssh_command(user) + ["sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as login:
        def ask():
            print("echo $(opens) $(ls -d $XDG_RUNTIME_DIR) $(cat /proc/self/cgroup)", file=login.stdin, flush=True)
            return login.stdout.readline()
        try:
            yield ask
        finally:
            login.kill()


def assert_at_work(node):
    node.job("alice")
    assert node.opens("alice") == "nvidia0"
    assert "no active jobs" in node.refusal("bob")
    assert node.attempt("gpu-adopt doctor --brief").stdout == "ok\n"


@pytest.mark.usual
def test_packages_change_nothing_until_enabled(debs, fresh):
    node = fresh
    stock = node.sh(STACKS)
    node.sh(f"dpkg --install {DEBS}/*.deb")
    assert node.sh(STACKS) == stock
    outside_jobs = "opens; systemd-run --user --quiet --pipe opens"
    assert node.run("bob", outside_jobs).splitlines() == [ALL_GPUS] * 2
    node.sh("gpu-adopt enable --yes")
    assert_at_work(node)


@pytest.mark.site(UNCONSTRAINED)
def test_upgrade_and_removal_free_no_login_and_lock_nobody_out(debs, fresh):
    node = fresh
    stock = node.sh(STACKS)
    node.sh(f"dpkg --install {DEBS}/*.deb && gpu-adopt enable --yes")
    enabled = node.sh(STACKS)

    job = node.job("alice")
    with live_login(node, "alice") as ask:
        confined = ask()
        assert confined.startswith(f"nvidia0 /run/gpu-adopt/users/1000/{job} ")
        watcher = node.sh(f"pgrep -f '^/usr/libexec/gpu-adopt/watch-job {job}( |$)'")

        node.sh(f"dpkg --install {DEBS}/next")
        assert node.sh(f"readlink /proc/{watcher}/exe").endswith("(deleted)")
        assert node.sh(STACKS) == enabled
        assert ask() == confined
        assert node.opens("alice") == "nvidia0"
        assert "no active jobs" in node.refusal("bob")

        # As an upgrade of Slurm would.
        node.sh(f"dpkg --remove {QUERY}")
        assert node.opens("alice") == "nvidia0"

        node.sh(f"dpkg --remove {MODULE}")
        assert node.sh(STACKS) == stock
        assert ask() == confined
        assert [node.opens(user) for user in ("root", "admin", "bob")] == [ALL_GPUS] * 3
        # Neither the fence nor its call of a missing helper is left to stop a user's manager.
        assert node.run("carol", "systemd-run --user --quiet --pipe opens") == ALL_GPUS

        node.cancel(job)
        node.until("! pgrep -u alice -x sh")
    node.until(f"[ ! -e /run/gpu-adopt/users/1000 ] && [ ! -e /run/gpu-adopt/jobs/{job} ]")


def test_removal_restores_every_service_unless_that_would_lock_people_out(debs, fresh):
    node = fresh
    node.sh(f"dpkg --install {DEBS}/{MODULE}_*.deb")
    node.use_stock_stack("account required pam_slurm_adopt.so")
    node.sh("cp /root/stock-sshd /etc/pam.d/lab-sshd")
    before = node.sh(STACKS)
    node.sh("gpu-adopt enable --yes && gpu-adopt enable --yes --service lab-sshd")

    def refusal():
        stacks = node.sh(STACKS)
        result = node.attempt(f"dpkg --remove {MODULE}")
        assert result.returncode != 0
        assert node.sh(STACKS) == stacks
        assert node.sh(f"dpkg-query --show --showformat='${{db:Status-Status}}' {MODULE}") == "installed"
        return result.stderr

    node.write("/etc/pam.d/lab-by-hand", "# pam_gpu_adopt.so\naccount [default=die]pam_gpu_adopt.so\n")
    assert re.findall(r"/etc/pam.d/\S+", refusal()) == ["/etc/pam.d/lab-by-hand:2:"]
    node.sh("mv /etc/pam.d/lab-by-hand /etc/pam.d/lab-by-hand.bak")

    theirs = node.sh("dpkg --listfiles libpam-slurm-adopt | grep '[.]so$'")
    node.change(f"mv {theirs} /root/theirs.so", f"[ -e {theirs} ] || mv /root/theirs.so {theirs}")
    assert re.search(r"/etc/pam.d/sshd:\d+: .*pam_slurm_adopt.so is gone", refusal())
    node.sh(f"mv /root/theirs.so {theirs}")

    node.sh(f"dpkg --remove {MODULE} && rm /etc/pam.d/lab-by-hand.bak")
    assert node.sh(STACKS) == before
    assert "Access denied by pam_slurm_adopt" in node.refusal("bob")
    assert node.opens("root") == ALL_GPUS


def test_job_keeps_the_runtime_directory_that_release_0_1_gave_it(node):
    job = node.job("alice")
    old = f"/run/gpu-adopt/runtime/{job}"
    node.sh(f"mkdir -p {old} && mount -t tmpfs -o mode=0700,uid=1000 tmpfs {old} && echo kept >{old}/note")
    assert node.run("alice", "cat $XDG_RUNTIME_DIR/note") == "kept"
    node.cancel(job)
    node.until(f"[ ! -e {old} ]")


def test_clone_is_built_and_enabled_by_the_commands_of_the_readme(fresh):
    node = fresh
    commands = re.search(r"```sh\n(.*?)```", (node.source / "README.md").read_text(), re.DOTALL)[1].splitlines()
    on_node = [line for line in commands if line.startswith("sudo gpu-adopt ")]
    to_build = "\n".join(line for line in commands if line not in on_node)
    # Compiling under emulation takes many minutes, so only the result goes to the node. The image has the packages.
    directory = node.image.build("building a clone", f"""
        rm -rf origin clone staged
        git init --quiet origin
        git -C origin --work-tree=/source add --all
        git -C origin -c user.name=lab -c user.email=lab@lab.invalid commit --quiet --message=lab
        git clone --quiet file://$PWD/origin clone
        export DESTDIR=$PWD/staged
        sudo() {{ "$@"; }}
        apt() {{ shift; dpkg --status "$@" >/dev/null; }}
        cd clone
        {to_build}
        tar -C $DESTDIR -cf ../clone.tar .""")
    node.unpack(directory / "clone.tar")
    for command in on_node:
        node.sh(command)
    assert_at_work(node)
