"""A real PBS on two guests, from an installation for Debian 12 that the lab is given the path of."""

import hashlib
import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from image import CACHE, SUDO, SUITES, Image, host_mirror, step
from node import Node
from pbs_cluster import CGROUPS, HOME, HOOK_DIR, OURS, Cluster, as_user

INSTALLATION = os.environ.get("GPU_ADOPT_LAB_PBS", "")
CGROUP_V1 = os.environ.get("GPU_ADOPT_LAB_PBS_CGROUP") == "v1"
BIN = "/opt/pbs/bin"

# What PBS needs at run time, and the lab's image lacks.
NEEDS = "postgresql-15 libpython3.11 libhwloc15 libical3 libedit2 libcjson1 libtcl8.6"

# pbs_cgroups wants each GPU at an address that the guest really has.
NVIDIA_SMI = """#!/bin/sh
echo '<log>'
for minor in 0 1 2 3; do
    address=$(ls /sys/bus/pci/devices | sed -n "$((minor + 1))p")
    echo "<gpu id='$address'><minor_number>$minor</minor_number><uuid>GPU-$minor</uuid></gpu>"
done
echo '</log>'
"""


def pack_needs(image: Image) -> Path:
    archive = CACHE / f"pbs-needs-{hashlib.sha256(NEEDS.encode()).hexdigest()[:12]}.tar"
    if not archive.exists():
        tree, partial = archive.with_suffix(".tree"), archive.with_suffix(".partial")
        step("fetching what PBS needs", SUDO + [
            "mmdebstrap", "--variant=extract", "--include=" + NEEDS, image.suite.name, str(tree), *host_mirror(),
        ], CACHE / "pbs-needs.log")
        names = [str(path.relative_to(tree)) for path in tree.glob("usr/*/**/*") if path.is_symlink() or path.is_file()]
        wanted = [name for name in names if not os.path.lexists(image.root / name)
                  and not any(part in name for part in ("LLVM", "llvm", "libz3", "/bitcode/", "/locale/", "/doc/"))]
        subprocess.run(["tar", "-C", tree, "-cf", partial, "-T-"], input="\n".join(wanted), text=True, check=True)
        subprocess.run(SUDO + ["rm", "-rf", str(tree)], check=True)
        partial.rename(archive)
    return archive


def install(node: Node, archives: list[Path]) -> None:
    node.set_up()
    for archive in archives:
        node.unpack(archive)
    node.write("/usr/bin/nvidia-smi", NVIDIA_SMI, "755")
    serves = int(node.number == 1)
    node.write("/etc/pbs.conf", f"PBS_EXEC=/opt/pbs\nPBS_HOME={HOME}\nPBS_SERVER=node1\nPBS_START_MOM=1\n"
               + "".join(f"PBS_START_{daemon}={serves}\n" for daemon in ("SERVER", "SCHED", "COMM")))
    node.sh(f"""set -e
        ldconfig
        useradd --system --create-home --shell /bin/bash postgres
        install -d -o postgres /run/postgresql
        ln -sf /usr/lib/postgresql/15/bin/* /usr/bin/
        chmod 4755 /opt/pbs/sbin/pbs_iff /opt/pbs/sbin/pbs_rcp
        /opt/pbs/libexec/pbs_postinstall
        echo '$usecp *:/dev /dev' >>{HOME}/mom_priv/config
        systemd-run -qu pbs -p Type=forking -p Delegate=yes -p RemainAfterExit=yes -p GuessMainPID=no \
            -p TimeoutStartSec=280 /opt/pbs/libexec/pbs_init.d start""")


class Real(Cluster):
    def __init__(self, first: Node, second: Node) -> None:
        self.primary, self.node = first, second

    def qmgr(self, *commands: str) -> None:
        self.primary.sh(f"{BIN}/qmgr", "".join(f"{command}\n" for command in commands))

    def set_up(self) -> None:
        self.primary.until(f"{BIN}/pbsnodes node1 >/dev/null 2>&1", 280)
        self.qmgr("create node node2", "create resource ngpus type=long,flag=nh", "set server flatuid=true",
                  "set server scheduler_iteration=3", "set queue workq kill_delay=3")
        self.primary.sh(f"""set -e
            sed -i '/^resources:/s/"$/, ngpus"/' {HOME}/sched_priv/sched_config; pkill -HUP -x pbs_sched
            {BIN}/qmgr <{HOOK_DIR}/pbs-hook.qmgr""")
        config = json.loads(self.primary.sh(f"{BIN}/qmgr -c 'export hook {CGROUPS} application/x-config default'"))
        config["cgroup"]["devices"]["enabled"] = True
        config["cgroup"]["memory"]["reserve_amount"] = "64MB"
        self.primary.write("/root/cgroups.json", json.dumps(config))
        self.qmgr(f"import hook {CGROUPS} application/x-config default /root/cgroups.json",
                  "set node node1,node2 resources_available.ngpus=4,resources_available.ncpus=8")
        self.hooks = (OURS,)
        for node in (self.primary, self.node):
            node.enable()
        self.reset()

    def reset(self) -> None:
        self.primary.sh(f"{BIN}/qselect | xargs -r {BIN}/qdel; true")
        self.primary.until(f'[ -z "$({BIN}/qselect)" ]', 280)
        for node in (self.primary, self.node):
            node.sh("lab-reset")

    def use_hooks(self, *hooks: str) -> None:
        for hook in set(hooks) ^ set(self.hooks):
            self.qmgr(f"set hook {hook} enabled={hook in hooks}")
            for node in (self.primary, self.node):
                file = f"{HOME}/mom_priv/hooks/{hook}.HK"
                node.until(f"[ -e {file} ] && {'!' if hook in hooks else ''} grep -q enabled=false {file}", 120)
        if CGROUPS in hooks and CGROUPS not in self.hooks:
            # That hook sets itself up when a mom starts or is sent SIGHUP.
            for node in (self.primary, self.node):
                node.sh(f"kill -HUP $(cat {HOME}/mom_priv/mom.lock)")
                node.until("[ -d /sys/fs/cgroup/devices/pbs_jobs.service/jobid ]", 120)
        self.hooks = hooks

    def submit(self, user: str, gpus: int, mebibytes: int, spans: bool, script: str, options: str = "") -> str:
        select = f"{'host=node1:ncpus=1:mem=300mb+' if spans else ''}host=node2:ncpus=1:mem={mebibytes}mb:ngpus={gpus}"
        return self.primary.sh(f"cd /run/lab; {as_user(user)} {BIN}/qsub -N lab -koed -o /dev/null -e /dev/null "
                               f"{options} -l select={select},walltime=1:00:00", script)

    def reads_as_running(self, job: str) -> str:
        return f"{BIN}/printjob -a '{HOME}/mom_priv/jobs/{job}.JB' 2>&1 | grep -q 'substate:.*(4[0-9])'"

    def delete(self, job: str) -> None:
        self.primary.sh(f"{BIN}/qdel '{job}'")
        self.node.until(f"! {self.reads_as_running(job)}")

    def finish_slowly(self, job: str, spans: bool) -> None:
        first = self.primary if spans else self.node
        first.write(f"{HOME}/mom_priv/epilogue", "#!/bin/sh\nrm $0; : >/run/lab/epilogue; exec sleep 25\n", "700")
        self.primary.sh(f"{BIN}/qsig -s KILL {job}")
        first.until("rm /run/lab/epilogue 2>/dev/null")

    def signal(self, job: str, name: str) -> None:
        self.primary.sh(f"{BIN}/qsig -s {name} {job}")

    def from_primary(self, user: str, command: str) -> str:
        return self.primary.sh(f"{as_user(user)} ssh node2 {shlex.quote(command)}")

    def restart_mom(self) -> None:
        self.node.sh(f"kill -KILL $(cat {HOME}/mom_priv/mom.lock); sleep 1; "
                     "systemd-run -q -p Type=forking -p KillMode=process /opt/pbs/sbin/pbs_mom")
        self.node.until(f"! ls {HOME}/mom_priv/jobs | grep -q JB", 120)


@contextmanager
def real_cluster() -> Iterator[Real]:
    image = Image(replace(SUITES["bookworm"], cgroup_v1=CGROUP_V1))
    archives = [image.prepare(), pack_needs(image)]
    with ExitStack() as stack:
        first = Node(image)
        stack.callback(first.stop)
        archives.append(Path(first.scratch.name) / "pbs.tar")
        subprocess.run(["tar", "-C", INSTALLATION, "-cf", archives[-1], "--owner=0", "--group=0",
                        "--transform=s,^[.],opt/pbs,S", "."], check=True)
        second = Node(image, first)
        stack.callback(second.stop)
        for node in (first, second):
            install(node, archives)
        cluster = Real(first, second)
        cluster.set_up()
        yield cluster
