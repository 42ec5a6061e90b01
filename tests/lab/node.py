"""A one-node Slurm cluster with four stand-in GPUs and the product installed."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from image import LAB, SOURCE, SUITES, Image
from machine import Machine

SLURM_CONF = {
    "ClusterName": "lab",
    "SlurmctldHost": "node1(127.0.0.1)",
    "SlurmUser": "slurm",
    "StateSaveLocation": "/var/lib/slurm/slurmctld",
    "SlurmdSpoolDir": "/var/lib/slurm/slurmd",
    "SlurmctldPidFile": "/run/slurmctld.pid",
    "SlurmdPidFile": "/run/slurmd.pid",
    "SlurmdLogFile": "/var/log/slurm/slurmd.log",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
    "SlurmdParameters": "config_overrides",
    "ProctrackType": "proctrack/cgroup",
    "TaskPlugin": "task/cgroup",
    "PrologFlags": "Contain",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,sched_min_interval=0,requeue_delay=0",
    "GresTypes": "gpu",
    "DefMemPerNode": "200",
    "KillWait": "1",
    "ReturnToService": "2",
    "MpiDefault": "none",
    "MailProg": "/bin/true",
}
CGROUP_CONF = {"ConstrainCores": "yes", "ConstrainRAMSpace": "yes", "ConstrainSwapSpace": "yes",
               "ConstrainDevices": "yes"}


@dataclass
class Site:
    """How a site's Slurm differs from the lab's default. An empty value drops a key."""
    slurm: dict[str, str] = field(default_factory=dict)
    cgroup: dict[str, str] = field(default_factory=dict)
    node: str = "NodeName=node1"
    gres: str = "gpu:4"
    gres_conf: str = "Name=gpu File=/dev/nvidia[0-3]\n"
    files: dict[str, str] = field(default_factory=dict)
    devices: dict[str, str] = field(default_factory=dict)  # more stand-ins: a name under /dev, and "MAJOR MINOR"
    slurmd_options: str = ""
    second_slurmd: bool = False  # for node2, on the same machine


def mig_site() -> Site:
    """Eight GPUs of seven instances each, with the capability numbers that NVIDIA's driver gives them."""
    site = Site(gres="gpu:1g.10gb:56", gres_conf="", devices={f"nvidia{gpu}": f"195 {gpu}" for gpu in range(4, 8)})
    for gpu in range(8):
        for instance in range(1, 8):
            first = 3 + 135 * gpu + 9 * instance
            caps = {f"nvidia-caps/nvidia-cap{minor}": f"241 {minor}" for minor in (first, first + 1)}
            site.devices |= caps
            files = ",".join(f"/dev/{name}" for name in (f"nvidia{gpu}", *caps))
            site.gres_conf += f"Name=gpu Type=1g.10gb MultipleFiles={files}\n"
    return site


def hooked(site: Site, **slurm: str) -> Site:
    return replace(site, slurm=site.slurm | {"Prolog": HOOK, "TaskProlog": HOOK} | slurm)


HOOK = "/usr/libexec/gpu-adopt/slurm-hook"
ALL_GPUS = "nvidia0 nvidia1 nvidia2 nvidia3"
UNCONSTRAINED = Site(cgroup={"ConstrainDevices": "no"})
MIG = mig_site()
TWO_NODES = replace(UNCONSTRAINED, second_slurmd=True, slurmd_options="-N node1",
                    slurm={"SlurmdSpoolDir": "/var/lib/slurm/slurmd/%n", "SlurmdPidFile": "/run/slurmd-%n.pid"},
                    node="NodeName=node[1-2] NodeHostname=node1,node1 Port=7001-7002")
TWO_GUESTS = Site(slurm={"SlurmctldHost": "node1"}, node="NodeName=node[1-2]")


def key_values(values: dict[str, str]) -> str:
    return "".join(f"{key}={value}\n" for key, value in values.items() if value)


class Node(Machine):
    FROZEN = ("grep -qsxE '1|FROZEN' /dev/null $(find /sys/fs/cgroup -path '*step_extern*' "
              "'(' -name cgroup.freeze -o -name freezer.state ')')")
    source = SOURCE
    site: Site | None = None
    submitted = 0

    def set_up(self) -> None:
        self.await_boot()
        for tool in ("opens", "reset"):
            self.write(f"/usr/local/bin/{'lab-reset' if tool == 'reset' else tool}",
                       (LAB / "guest" / tool).read_text(), "755")
        self.sh("""set -e
            install -d -m 1777 /run/lab
            # GnuPG came with the build tools, and slows the start of every user's systemd.
            rm -f /etc/systemd/user/*.wants/{gpg,dirmngr,keyboxd}* /usr/lib/systemd/user-environment-generators/*gpg*
            cp -r /etc/pam.d /root/pam.d
            cp /etc/pam.d/sshd /root/stock-sshd
            options=/etc/ssh/sshd_config.d/lab.conf
            printf 'ChallengeResponseAuthentication yes\\nMaxStartups 200\\n' >$options
            # Every login comes from one address, and many are meant to be refused.
            if sshd -T | grep -qi persourcepenalties; then echo 'PerSourcePenalties no' >>$options; fi
            systemctl restart ssh""")
        self.ssh("root", "true").check_returncode()

    def configure(self, site: Site, second: "Node | None" = None) -> None:
        """Restarts Slurm with no jobs and another configuration, unless it has that one. `second` is node2's guest."""
        if site == self.site:
            return
        self.site = None
        self.submitted += 10  # past those that tests started by other means
        gres = f"Gres={site.gres}" if site.gres else ""
        addresses = "node1,node2" if second else "127.0.0.1,127.0.0.1" if site.second_slurmd else "127.0.0.1"
        start_second = "systemd-run -qu lab-node2 -p Delegate=yes slurmd -D -N node2" if site.second_slurmd else ""
        files = {
            "slurm.conf": key_values(SLURM_CONF | site.slurm)
            + (f"{site.node} NodeAddr={addresses} CPUs=2 RealMemory=20000 {gres}\n" if site.node else "")
            + "PartitionName=lab Nodes=ALL Default=YES OverSubscribe=FORCE:128\n",
            "cgroup.conf": key_values(CGROUP_CONF | site.cgroup),
            "gres.conf": site.gres_conf,
        } | site.files
        writes = "\n".join(f"printf %s {shlex.quote(text)} >{name}" for name, text in files.items())
        # NVIDIA's driver makes its capability files read-only.
        devices = "\n".join(f"mknod -m {444 if 'caps' in name else 666} {name} c {numbers}"
                            for name, numbers in site.devices.items())
        # Job numbers go on from the last, so that nothing left by one test can pass for another's.
        self.sh(f"""set -e
            systemctl kill --signal=KILL slurmctld 2>/dev/null || true
            systemctl stop slurmd slurmctld 'lab-node2*'
            systemctl reset-failed
            rm -rf /etc/slurm/* /var/lib/slurm/*/* /run/slurm/conf
            cd /dev
            rm -rf nvidia[4-9] nvidia1? nvidia-caps dri lab-*
            mkdir nvidia-caps dri
            {devices}
            cd /etc/slurm
            {writes}
            grep -ls '^#!' * | xargs -r chmod +x
            echo FirstJobId={self.submitted + 1} >>slurm.conf
            echo SLURMD_OPTIONS={shlex.quote(shlex.quote(site.slurmd_options))} >/etc/default/slurmd
            systemctl start slurmctld
            until scontrol ping >/dev/null 2>&1; do systemctl is-active --quiet slurmctld; sleep 0.1; done
            systemctl start slurmd
            {start_second}""")
        if second:
            for name, text in files.items():
                second.write(f"/etc/slurm/{name}", text)
            second.sh("systemctl restart slurmd")
        self.until("[[ $(sinfo --noheader --format=%t) == idle ]]", 30)
        self.site = site

    def enable(self) -> None:
        """Turns the product on, as the state that every test begins from."""
        self.sh("gpu-adopt enable --yes && cp /etc/pam.d/* /root/pam.d/")

    def use_stock_stack(self, *lines: str) -> None:
        self.sh("gpu-adopt disable && cat /root/stock-sshd - >/etc/pam.d/sshd", "".join(f"{line}\n" for line in lines))

    def settings(self, text: str) -> None:
        self.write("/etc/security/gpu-adopt.conf", text)

    def change(self, do: str, undo: str) -> None:
        """Changes the node until the end of the test."""
        self.sh(f"cat >>/run/lab/undo && {do}", undo + "\n")

    @property
    def module(self) -> str:
        return self.sh("realpath /lib/*/security").split()[0] + "/pam_gpu_adopt.so"

    def replace_helper(self, name: str, script: str) -> None:
        """Puts a shell script in a helper program's place, or nothing if it is empty."""
        path = f"/usr/libexec/gpu-adopt/{name}"
        self.change(f"mkdir -p /root/helpers; cp -an {path} /root/helpers/; rm {path}",
                    f"cp -af /root/helpers/{name} {path}")
        if script:
            self.write(path, f"#!/bin/sh\n{script}\n", "755")

    def submit(self, user: str, options: str = "", script: str = "exec sleep 1000") -> str:
        """Submits a batch job and returns its id. Its output goes to /run/lab/ID.out."""
        job = self.sh(f"""touch /run/lab/jobs; cd /run/lab && setpriv --reuid={user} --regid={user} --init-groups \
                env -i PATH=/usr/local/bin:/usr/bin:/bin sbatch --parsable --output=%j.out {options}""",
                      f"#!/bin/bash\n: >/run/lab/$SLURM_JOB_ID.started\n{script}\n")
        self.submitted = int(job)
        return job

    def job(self, user: str, gpus: int = 1, options: str = "", script: str = "exec sleep 1000") -> str:
        """Starts a batch job and returns once its script runs."""
        job = self.submit(user, f"{f'--gres=gpu:{gpus}' if gpus else ''} {options}", script)
        self.until(f"[ -e /run/lab/{job}.started ]")
        return job

    def output(self, user: str, options: str, script: str) -> list[str]:
        """Runs a batch job to its end and returns the lines that it printed."""
        job = self.submit(user, options, f"{script}\n: >/run/lab/$SLURM_JOB_ID.done")
        self.until(f"[ -e /run/lab/{job}.done ]")
        return self.attempt(f"grep -v 'BPF load error' /run/lab/{job}.out").stdout.splitlines()

    def cancel(self, job: str) -> None:
        self.sh(f"scancel {job}")
        self.until(f"[ -z \"$(squeue --noheader --jobs={job})\" ]")

    def suspend(self, job: str) -> None:
        self.sh(f"scontrol suspend {job}")
        self.until(self.FROZEN)

    def keeper(self, job: str) -> str:
        """The pid of a job's extern slurmstepd."""
        return self.sh(f"""for pid in $(pgrep -x slurmstepd); do
            ss -xlp | grep -q "_{job}.4294967292 .*pid=$pid," && echo $pid; done | head -1""")

    def run(self, user: str, command: str, method: str = "publickey") -> str:
        """The output of a login that has to succeed."""
        result = self.ssh(user, command, method=method)
        if result.returncode:
            raise AssertionError(f"{user}: {command}: status {result.returncode}\n{result.stdout}{result.stderr}")
        return result.stdout.strip()

    def opens(self, user: str, method: str = "publickey") -> str:
        return self.run(user, "opens", method)

    def greeting(self, user: str) -> list[str]:
        """What an interactive login is told about jobs."""
        output = self.ssh(user, None, "-tt", input="exit\n").stdout
        return [line for line in output.splitlines() if re.match("You are in|This login", line)]

    def refusal(self, user: str, method: str = "publickey") -> str:
        """What a login that has to be refused is told."""
        result = self.ssh(user, "echo got-in", method=method)
        if result.returncode == 0 or "got-in" in result.stdout:
            raise AssertionError(f"{user} got in")
        return result.stdout + result.stderr

    def log(self, pattern: str = "") -> str:
        """The journal since the test began."""
        return self.sh(f"journalctl --sync; journalctl --output=cat --after-cursor=$(cat /run/lab/cursor) "
                       f"| grep -a -- {shlex.quote(pattern)}; true")

    def audit(self) -> dict[str, str]:
        """The fields of the last audit line."""
        line = self.log("pam_gpu_adopt.*result=").rpartition("\n")[2]
        return dict(field.split("=", 1) for field in shlex.split(line.partition("): ")[2]))


@contextmanager
def running_node(suite: str) -> Iterator[Node]:
    image = Image(SUITES[suite])
    product = image.prepare()
    print(f"lab: {suite}: booting", file=sys.stderr, flush=True)
    node = Node(image)
    try:
        node.set_up()
        node.unpack(product)
        node.configure(Site())
        yield node
    finally:
        node.stop()


@contextmanager
def second_node(first: Node) -> Iterator[Node]:
    """Another guest, with host keys of its own, in a cluster with the first."""
    node = Node(first.image, first)
    try:
        node.set_up()
        node.unpack(first.image.prepare())
        node.sh("cd /etc/ssh; rm ssh_host_*; ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key")
        node.sh("systemctl restart ssh")
        node.enable()
        node.sh("lab-reset")
        first.configure(TWO_GUESTS, node)
        yield node
    finally:
        node.stop()
        first.site = None
