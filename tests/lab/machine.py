"""One QEMU guest, and the two ways into it: the lab's own, and the sshd under test."""

import os
import shlex
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from image import LAB, Image

BOOT_SECONDS = 300
Result = subprocess.CompletedProcess[str]


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port: int = listener.getsockname()[1]
        return port


class Machine:
    """node1, or with `first` node2. A cable over loopback joins the two, which are 192.0.2.1 and 192.0.2.2 on it."""

    def __init__(self, image: Image, first: "Machine | None" = None) -> None:
        self.image = image
        self.number = 2 if first else 1
        self.name = f"node{self.number}"
        self.cable_port: int = first.cable_port if first else free_port()
        self.suite = image.suite
        self.scratch = tempfile.TemporaryDirectory(prefix="gpu-adopt-lab-")
        self.console = Path(self.scratch.name) / "console"
        self.port, self.control_port = free_port(), free_port()
        command_line = "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off"
        command_line += f" systemd.hostname={self.name}"
        # At fixed addresses, the code that QEMU has translated for one process serves the next.
        command_line += " norandmaps"
        if self.suite.cgroup_v1:
            command_line += " systemd.unified_cgroup_hierarchy=0 cgroup_enable=memory swapaccount=1"
        forwards = f"hostfwd=tcp:127.0.0.1:{self.port}-:22,hostfwd=tcp:127.0.0.1:{self.control_port}-:2222"
        cable = f"{'connect' if first else 'listen'}=127.0.0.1:{self.cable_port},mac=52:54:00:00:02:0{self.number}"
        # Software emulation works everywhere, and a broken /dev/kvm can take the host down.
        self.qemu = subprocess.Popen([
            "qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "2048", "-nodefaults", "-display", "none",
            # Under QEMU 7.2, cmpxchg16b now and then leaves wrong flags, and newer kernels panic.
            "-cpu", "qemu64,cx16=off",
            "-kernel", str(image.kernel), "-initrd", str(image.initrd), "-append", command_line,
            "-drive", f"file={image.disk},format=raw,if=virtio,snapshot=on", "-device", "virtio-rng-pci",
            "-nic", f"user,model=virtio-net-pci,restrict=on,{forwards}", "-serial", f"file:{self.console}",
            "-nic", f"socket,model=virtio-net-pci,{cable}",
        ], stdin=subprocess.DEVNULL)

    def await_boot(self) -> None:
        deadline = time.monotonic() + BOOT_SECONDS
        master = self._control("-oControlMaster=yes", "-oControlPersist=yes", "-oConnectTimeout=5") + ["true"]
        while subprocess.run(master, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL).returncode:
            if self.qemu.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.suite.name} did not boot:\n{self.console.read_text(errors='replace')}")
            time.sleep(1)
        self.sh(f"""systemctl is-system-running --wait
            ip address add 192.0.2.{self.number}/24 dev eth1 && ip link set eth1 up""")

    def reboot(self) -> None:
        self.sh("sync; (sleep 1; echo b >/proc/sysrq-trigger) >/dev/null 2>&1 &")
        subprocess.run(self._control("-Oexit"), check=True)
        time.sleep(5)
        self.await_boot()

    def stop(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
        self.scratch.cleanup()

    def ssh_options(self, port: int | None = None) -> list[str]:
        return ["-F/dev/null", f"-oPort={port or self.port}", f"-oIdentityFile={self.image.key}",
                "-oIdentitiesOnly=yes", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null",
                "-oKexAlgorithms=curve25519-sha256", "-oNumberOfPasswordPrompts=1"]

    def _control(self, *options: str) -> list[str]:
        return ["ssh", *self.ssh_options(self.control_port), "-q", f"-oControlPath={self.scratch.name}/control",
                *options, "root@127.0.0.1"]

    def attempt(self, script: str, stdin: str = "") -> Result:
        """Runs a script as root, past PAM."""
        return subprocess.run(self._control() + [script], input=stdin, capture_output=True, text=True, timeout=300)

    def sh(self, script: str, stdin: str = "") -> str:
        result = self.attempt(script, stdin)
        if result.returncode:
            raise RuntimeError(f"{script}\nfailed with {result.returncode}:\n{result.stdout}{result.stderr}")
        return result.stdout.strip()

    def write(self, path: str, text: str, mode: str = "644") -> None:
        self.sh(f"install -D -m {mode} /dev/stdin {shlex.quote(path)}", text)

    def unpack(self, archive: Path) -> None:
        with archive.open("rb") as data:
            subprocess.run(self._control() + ["tar -C / -x --keep-directory-symlink --no-overwrite-dir"],
                           stdin=data, check=True)

    def until(self, condition: str, seconds: int = 60) -> None:
        """Waits for a shell condition to hold."""
        self.sh(f"timeout {seconds} bash -c {shlex.quote(f'until {condition}; do sleep 0.2; done')}")

    def ssh_command(self, user: str, *options: str, method: str = "publickey") -> list[str]:
        # A known_hosts of its own keeps ssh quiet without -q, which would also hide a refusal.
        known_hosts = f"-oUserKnownHostsFile={self.scratch.name}/known_hosts"
        return ["ssh", known_hosts, *self.ssh_options(), f"-oPreferredAuthentications={method}", *options,
                f"{user}@127.0.0.1"]

    def ssh(self, user: str, command: str | None, *options: str, method: str = "publickey", **run: Any) -> Result:
        """Logs in from outside, through the sshd and the PAM stack under test."""
        environment = {**os.environ, "SSH_ASKPASS": str(LAB / "guest/askpass"), "SSH_ASKPASS_REQUIRE": "force"}
        run.setdefault("input", "")
        return subprocess.run(self.ssh_command(user, *options, method=method) + ([command] if command else []),
                              env=environment, capture_output=True, text=True, timeout=120, **run)
