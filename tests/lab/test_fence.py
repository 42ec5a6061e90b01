"""What a user runs outside their jobs opens no GPU and has a small budget."""

import subprocess
from contextlib import contextmanager

import pytest

from node import ALL_GPUS

REPORT = "/usr/local/bin/report"
USER_BUS = "export XDG_RUNTIME_DIR=/run/user/$(id -u)"
OWN_UNIT = """mkdir -p ~/.config/systemd/user/default.target.wants; cd ~/.config/systemd/user
    printf '[Service]\\nExecStart=/usr/local/bin/report %s\\n' {} >lab.service
    ln -sf ../lab.service default.target.wants/"""

# Each runs /usr/local/bin/report, as alice, from a login to her job.
ROUTES = {
    "service": "systemd-run --user --quiet --wait /usr/local/bin/report service",
    "scope": "systemd-run --user --quiet --scope /usr/local/bin/report scope",
    "subuid": "systemd-run --user --quiet --wait unshare --user sh -c '"
              "until [ $(id -u) = 0 ]; do sleep 0.1; done; exec setpriv --reuid=1 /usr/local/bin/report subuid' & "
              "until pid=$(pgrep -f '^sh -c until'); do sleep 0.1; done; "
              "newuidmap $pid 0 $(id -u) 1 1 $(grep ^alice: /etc/subuid | cut -d: -f2) 1; wait",
    "su": "echo lab-password | su alice -c '/usr/local/bin/report su'",
    "sudo": "sudo -i -u alice /usr/local/bin/report sudo",
    "at": "echo /usr/local/bin/report at | at now",
}


@pytest.fixture
def node(node):
    node.write(REPORT, "#!/bin/sh\n/usr/local/bin/opens >/run/lab/.$1; mv /run/lab/.$1 /run/lab/$1.report\n", "755")
    node.change("true", "rm -rf /home/*/.config/systemd /var/spool/cron/crontabs/*")
    return node


def reported(node, name, seconds=60):
    """The GPUs that the report of that name found open."""
    node.until(f"[ -e /run/lab/{name}.report ]", seconds)
    return node.sh(f"cat /run/lab/{name}.report; rm /run/lab/{name}.report")


def fence_off(node):
    node.settings("fence = no")
    node.sh("gpu-adopt enable")


@contextmanager
def standing_login(node, user):
    with subprocess.Popen(node.ssh_command(user) + ["exec sleep 1001"], stdin=subprocess.DEVNULL) as login:
        try:
            node.until(f"pgrep -u {user} -fx 'sleep 1001'")
            yield
        finally:
            login.kill()


def take_routes(node, names):
    node.run("alice", "\n".join([USER_BUS, *(ROUTES[name] for name in names)]))
    return {name: reported(node, name) for name in names}


@pytest.mark.core
def test_each_way_out_of_a_job_opens_no_gpu_but_all_without_the_fence(node):
    # Before Debian 12, and on RHEL, sudo has pam_systemd for all its forms.
    node.change("""echo 'alice ALL=(alice) NOPASSWD: ALL' >/etc/sudoers.d/lab
        echo 'session optional pam_systemd.so' >>/etc/pam.d/sudo""", "rm /etc/sudoers.d/lab")
    node.job("alice")
    assert take_routes(node, ROUTES) == dict.fromkeys(ROUTES, "")
    fence_off(node)
    assert take_routes(node, ROUTES) == dict.fromkeys(ROUTES, ALL_GPUS)


def test_batch_script_cannot_leave_through_the_user_manager(node):
    script = f"{USER_BUS}\n{ROUTES['service']}\n{ROUTES['scope']}"
    node.job("alice", gpus=0)
    with standing_login(node, "alice"):
        node.output("alice", "--gres=gpu:1", script)
        assert (reported(node, "service"), reported(node, "scope")) == ("", "")
        fence_off(node)
        node.output("alice", "--gres=gpu:1", script)
        assert (reported(node, "service"), reported(node, "scope")) == (ALL_GPUS, ALL_GPUS)


def test_unit_that_starts_at_login_is_fenced_from_its_first_instant(node):
    node.job("alice")
    node.sh(f"runuser -u alice -- bash -c \"{OWN_UNIT.format('login')}\"")
    node.run("alice", "true")
    assert reported(node, "login") == ""
    node.sh("systemctl stop user-1000.slice")
    node.settings("fence = no")
    node.run("alice", "true")
    assert reported(node, "login") == ALL_GPUS


@pytest.mark.usual
def test_cron_runs_users_jobs_inside_the_fence_and_system_accounts_as_before(node):
    def run_cron(*users):
        # @reboot spares the wait for the next minute.
        for user in users:
            node.sh(f"echo '@reboot /usr/local/bin/report {user}' | crontab -u {user} -")
        node.sh("rm /run/crond.reboot; systemctl restart cron")
        return [reported(node, user) for user in users]

    assert run_cron("alice", "admin", "backupd", "root") == ["", ALL_GPUS, ALL_GPUS, ALL_GPUS]
    assert (node.audit()["user"], node.audit()["result"]) == ("alice", "fenced")
    fence_off(node)
    assert run_cron("alice") == [ALL_GPUS]


def test_users_timed_job_does_not_run_if_it_cannot_be_fenced(node):
    node.replace_helper("fence-user", "echo no bus; exit 1")
    for user in ("alice", "backupd"):
        node.sh(f"cd /; echo /usr/local/bin/report {user} | runuser -u {user} -- at now 2>&1")
    assert reported(node, "backupd") == ALL_GPUS
    node.until("journalctl --since=-1min | grep -q 'user=alice result=refused.*no bus' && ! pgrep -P $(pidof -s atd)")
    node.sh("! test -e /run/lab/alice.report")


@pytest.mark.usual
def test_fence_has_one_budget_that_survives_a_reload_and_spares_admins(node):
    hog = "python3 -c 'x = bytearray(b\"x\") * (200 << 20)'"
    node.settings("fence_memory = 150M\nfence_cpus = 0.5")
    node.job("alice")
    with standing_login(node, "alice"):
        node.sh("systemctl daemon-reload")
        assert take_routes(node, ["service"]) == {"service": ""}
        assert node.ssh("alice", f"{USER_BUS}; systemd-run --user --wait {hog}").returncode != 0
        quota = node.sh("cd /sys/fs/cgroup; cat user.slice/user-1000.slice/cpu.max "
                        "cpu/user.slice/user-1000.slice/cpu.cfs_{quota,period}_us 2>/dev/null | xargs")
        assert quota == "50000 100000"
    node.run("admin", f"systemd-run --user --wait /usr/local/bin/report admin && {hog}")
    assert reported(node, "admin") == ALL_GPUS


@pytest.mark.usual
def test_enable_names_what_it_would_fence_and_kills_nothing_and_disable_lifts_it(node):
    node.use_stock_stack()
    node.settings("fence_memory = 64M")
    program = ("import os, time; x = bytearray(b'x') * (120 << 20)\nwhile True:\n"
               " if os.path.exists('/run/lab/ask'): os.remove('/run/lab/ask'); os.system('/usr/local/bin/report old')\n"
               " time.sleep(0.1)")

    def opens():
        node.sh("runuser -u bob touch /run/lab/ask")
        return reported(node, "old")

    with subprocess.Popen(node.ssh_command("bob") + [f'exec python3 -c "{program}"'],
                          stdin=subprocess.DEVNULL) as login:
        try:
            assert opens() == ALL_GPUS
            unasked = node.attempt("gpu-adopt enable 2>&1")
            assert unasked.returncode == 1
            assert f"python3 ({node.sh('pgrep -u bob python3')})" in unasked.stdout.partition("restrict bob:")[2]
            assert opens() == ALL_GPUS
            node.sh("gpu-adopt enable --yes")
            assert opens() == ""
            node.sh("gpu-adopt disable")
            assert opens() == ALL_GPUS
            assert node.sh("systemctl show --value -p MemoryMax -p CPUQuotaPerSecUSec user-1001.slice").split() == [
                "infinity"] * 2
        finally:
            login.kill()


def test_enable_names_a_desktop(node):
    node.use_stock_stack()
    node.sh("systemd-run --uid=bob -p PAMName=login --setenv=XDG_SESSION_TYPE=wayland sleep 1001 2>&1")
    node.until("pgrep -u bob -x sleep")
    assert "The fence would restrict the desktop of bob: " in node.sh("gpu-adopt enable --dry-run")


def test_there_is_no_fence_without_systemd(node):
    node.change("mv /run/systemd/system /run/systemd/hidden", "mv -T /run/systemd/hidden /run/systemd/system")
    node.sh("gpu-adopt disable && gpu-adopt enable")
    node.sh(f"cd /; echo {REPORT} at | runuser -u alice -- at now 2>&1")
    assert reported(node, "at") == ALL_GPUS
