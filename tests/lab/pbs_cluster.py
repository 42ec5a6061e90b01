"""What the PBS cases need of a cluster, and a stand-in for one: a mom's directory that the lab writes itself."""

import base64
import shlex
import struct
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from node import Node

HOME = "/var/spool/pbs"
HOOK_DIR = "/usr/libexec/gpu-adopt"
OURS, CGROUPS = "gpu_adopt", "pbs_cgroups"
UIDS = {"alice": 1000, "bob": 1001, "carol": 1002}


def as_user(user: str) -> str:
    return f"setpriv --reuid={user} --regid={user} --init-groups env -i PATH=/usr/local/bin:/usr/bin:/bin"


class Cluster(ABC):
    """Jobs have one CPU, so much memory and so many GPUs on `node`. Those that span two nodes begin on `primary`."""
    node: Node
    primary: Node
    hooks: tuple[str, ...] = ()

    @abstractmethod
    def use_hooks(self, *hooks: str) -> None:
        """Sets the hooks for the jobs to come."""

    @abstractmethod
    def submit(self, user: str, gpus: int, mebibytes: int, spans: bool, script: str) -> str:
        """Starts a job and returns its id."""

    @abstractmethod
    def delete(self, job: str) -> None:
        """Returns once `node` has learnt of the job's end."""

    @abstractmethod
    def finish_slowly(self, job: str, spans: bool) -> None:
        """Ends a job's script, and returns while the primary runs a long epilogue. No mom has rewritten its file."""

    @abstractmethod
    def signal(self, job: str, name: str) -> None:
        """Suspends or resumes a job, and returns once `node` knows."""

    @abstractmethod
    def restart_mom(self) -> None:
        """Kills the mom of `node` and starts another, which drops its jobs and runs no hook for them."""

    @abstractmethod
    def from_primary(self, user: str, command: str) -> str:
        """The output of a login to `node` from the first node of the jobs that span two."""

    def job(self, user: str, gpus: int = 1, mebibytes: int = 200, spans: bool = True, script: str = "") -> str:
        """Returns once the job has run the script. It then sleeps."""
        job = self.submit(user, gpus, mebibytes, spans,
                          f"#!/bin/bash\nexec >/run/lab/$PBS_JOBID.out 2>&1\n{script}\n"
                          ": >/run/lab/$PBS_JOBID.ready\nexec sleep 1000\n")
        (self.primary if spans else self.node).until(f'[ -e "/run/lab/{job}.ready" ]', 120)
        return job

    def output(self, job: str, spans: bool = True) -> list[str]:
        return (self.primary if spans else self.node).sh(f"cat '/run/lab/{job}.out'").splitlines()

    def rank(self, command: str) -> str:
        """A line for a job's script that starts a command on `node` as mpirun would, but with no variable set."""
        return f"env -i /usr/bin/ssh -n {self.node.name} {shlex.quote(command)}"

    def assigned(self, job: str) -> str:
        """The GPUs that pbs_cgroups has noted for a job, as `opens` prints them."""
        return self.node.sh(f"grep -o 'nvidia[0-9]' '{HOME}/mom_priv/hooks/hook_data/{job}' | sort | xargs")


@dataclass
class JobFile:
    id: str
    user: str
    vnodes: str
    hosts: str
    started: int
    version: int = 2200
    substate: int = 41
    flags: int = 0
    uid: int = 0
    run: int = 1
    session: int = 0
    fillers: int = 0  # attributes that mean nothing

    def encode(self) -> bytes:
        attributes = {"euser": self.user, "exec_vnode": self.vnodes, "exec_host2": self.hosts,
                      "run_version": str(self.run), "substate": str(self.substate), "session_id": str(self.session)}
        attributes |= {f"filler{number}": "0" for number in range(self.fillers)}
        if self.version == 2200:
            header = struct.pack("=iiq8x604si264x", self.version, self.flags, self.started, self.id.encode(), self.uid)
        else:
            header = struct.pack("=i4xii16xq8x596si264x", self.version, self.substate, self.flags, self.started,
                                 self.id.encode(), self.uid)
        for name, value in attributes.items():
            key, text = name.encode() + b"\0", value.encode() + b"\0?"
            header += struct.pack("=72x4i8x", 96 + len(key) + len(text), len(key), 0, len(text)) + key + text
        return header + struct.pack("=72xi20x", -711)


# As much of PBS's module as our hook uses. accept() prints the variables that the hook has set.
PBS_MODULE = """
import os, sys
EXECJOB_LAUNCH, EXECJOB_PRETERM, EXECJOB_RESIZE = "launch", "preterm", "resize"
class event:
    type, env = sys.argv[1], {}
    class job:
        id = os.environ["PBS_JOBID"]
    def accept(self):
        sys.exit(print(*(name + "=" + value.replace("\\\\,", ",") for name, value in self.env.items())))
    def reject(self, message):
        sys.exit(message)
"""


class StandIn(Cluster):
    """One machine plays both nodes. Its slurmd goes on running."""

    def __init__(self, node: Node) -> None:
        self.node = self.primary = node
        self.files: dict[str, JobFile] = {}
        self.free_gpus = [1, 0, 3, 2]
        self.layout = "pbs_jobs.service/jobid/{id}" if node.suite.cgroup_v1 else "pbs_jobs.service/jobs/{number}.1"
        node.change(f"""set -e
            install -d -m 751 {HOME}/mom_priv {HOME}/mom_priv/jobs
            mkdir -p {HOME}/aux {HOME}/mom_priv/hooks/hook_data
            printf 'PBS_EXEC=/opt/pbs\\nPBS_HOME={HOME}\\nPBS_START_MOM=1\\n' >/etc/pbs.conf
            printf %s {shlex.quote(PBS_MODULE)} >{HOME}/pbs.py
            cp /bin/sleep {HOME}/pbs_mom
            {self.START_MOM}""",
                    f"kill $(cat {HOME}/mom_priv/mom.lock); rm -r {HOME} /etc/pbs.conf; pkill -KILL -u alice,bob,carol;"
                    f"timeout 9 sh -c 'while ls /run/gpu-adopt/jobs | grep -q pbs; do sleep 0.1; done';"
                    "find /sys/fs/cgroup -depth -type d -path '*/pbs*' -delete; rm -rf /run/gpu-adopt/pbs")

    START_MOM = f"setsid {HOME}/pbs_mom 1000 >/dev/null 2>&1 </dev/null & echo $! >{HOME}/mom_priv/mom.lock"

    def use_hooks(self, *hooks: str) -> None:
        self.hooks = hooks
        if CGROUPS in hooks and not self.node.suite.cgroup_v1:
            self.node.settings("pbs_cgroup = pbs_jobs.service/jobs/%n.%I")

    def save(self, file: JobFile) -> None:
        self.files[file.id] = file
        path = f"{HOME}/mom_priv/jobs/{file.id}"
        self.node.sh(f"umask 77; base64 -d >'{path}.JC' && mv '{path}.JC' '{path}.JB'",
                     base64.b64encode(file.encode()).decode())

    def change(self, job: str, **fields: Any) -> None:
        self.save(replace(self.files[job], **fields))

    def hook_dirs(self, job: str) -> list[str]:
        path = self.layout.format(id=job, number=job.partition(".")[0])
        hierarchies = ("memory/", "cpu,cpuacct/", "systemd/", "devices/") if self.node.suite.cgroup_v1 else ("",)
        return [shlex.quote(f"/sys/fs/cgroup/{hierarchy}{path}") for hierarchy in hierarchies]

    def _begin_as_pbs_cgroups(self, job: str, gpus: int, mebibytes: int) -> None:
        """On v1 as OpenPBS's hook does with the allow list that it ships; on v2 as PBS Professional's is said to."""
        minors, self.free_gpus = self.free_gpus[:gpus], self.free_gpus[gpus:]
        dirs = self.hook_dirs(job)
        if self.node.suite.cgroup_v1:
            allowed = " ".join(f"'{entry} rwm'" for entry in ("b *:*", "c *:*", *(f"c 195:{n}" for n in minors)))
            limits = f"""echo {mebibytes}M >{dirs[0]}/memory.limit_in_bytes; echo a >{dirs[3]}/devices.deny
                for entry in {allowed}; do echo "$entry" >{dirs[3]}/devices.allow; done"""
        else:
            limits = f"""mkdir {dirs[0]}/1
                for up in ../.. .. .; do echo +memory >{dirs[0]}/$up/cgroup.subtree_control; done
                echo {mebibytes}M >{dirs[0]}/memory.max
                printf CUDA_VISIBLE_DEVICES={",".join(map(str, minors))} >'{HOME}/aux/{job}.env'"""
        self.node.sh(f"""set -e; mkdir -p {" ".join(dirs)}
            {limits}
            echo {" ".join(f"nvidia{n}" for n in minors)} >'{HOME}/mom_priv/hooks/hook_data/{job}'""")

    def begin(self, user: str, gpus: int = 1, mebibytes: int = 200, spans: bool = True, job: str = "") -> str:
        """Puts a job on the node, with no process."""
        self.node.submitted += 1
        job = job or f"{self.node.submitted}.pbs.example"
        if CGROUPS in self.hooks:
            self._begin_as_pbs_cgroups(job, gpus, mebibytes)
        if OURS in self.hooks:
            self.node.sh(self._run_hook("begin", job))
        vnodes, hosts = f"(node1:ncpus=1:mem={mebibytes << 10}kb:ngpus={gpus})", "node1.example:15002/0"
        file = JobFile(job, user, vnodes, hosts, int(time.time()))
        self.save(replace(file, vnodes=f"(node2:ncpus=8:mem=8gb:ngpus=4)+{vnodes}", hosts=f"node2:15002/0*8+{hosts}")
                  if spans else replace(file, substate=42, flags=1, uid=UIDS[user]))
        return job

    def _run_hook(self, event: str, job: str) -> str:
        return f"PBS_JOBID='{job}' PYTHONPATH={HOME} python3 -BS {HOOK_DIR}/pbs-hook.py {event}"

    def submit(self, user: str, gpus: int, mebibytes: int, spans: bool, script: str) -> str:
        job = self.begin(user, gpus, mebibytes, spans)
        launch = f"{self._run_hook('launch', job)} >$0.env" if OURS in self.hooks and not spans else ": >$0.env"
        start = f"{launch} && exec {as_user(user)} $(cat $0.env) PBS_JOBID={job} bash $0"
        self.node.sh(f"cat >/run/lab/{job}.sh; setsid bash -c {shlex.quote(start)} /run/lab/{job}.sh "
                     f">/run/lab/{job}.mom.out 2>&1 </dev/null & echo $! >/run/lab/{job}.pid", script)
        return job

    def delete(self, job: str) -> None:
        self.node.sh(f"rm '{HOME}/mom_priv/jobs/{job}.JB'")

    def finish_slowly(self, job: str, spans: bool) -> None:
        pid = int(self.node.sh(f"cat /run/lab/{job}.pid"))
        if not spans:
            self.change(job, session=pid)
        self.node.sh(f"kill {pid}; {self._run_hook('preterm', job) if spans and OURS in self.hooks else ''}")

    def signal(self, job: str, name: str) -> None:
        self.change(job, substate=43 if name == "suspend" else 42, flags=0x200 if name == "suspend" else 0)

    def from_primary(self, user: str, command: str) -> str:
        # From a namespace of its own, so that the connection is not seen to come from this machine.
        self.node.sh("""ip netns add node2; ip link add lab0 type veth peer name lab0 netns node2
            ip address add 192.0.2.3/32 peer 192.0.2.2 dev lab0; ip link set lab0 up
            ip -n node2 address add 192.0.2.2/24 dev lab0; ip -n node2 link set lab0 up""")
        try:
            return self.node.sh(f"ip netns exec node2 {as_user(user)} ssh 192.0.2.3 {shlex.quote(command)}")
        finally:
            self.node.sh("ip link delete lab0; ip netns delete node2")

    def restart_mom(self) -> None:
        self.node.sh(f"kill $(cat {HOME}/mom_priv/mom.lock); rm {HOME}/mom_priv/jobs/*; {self.START_MOM}")
