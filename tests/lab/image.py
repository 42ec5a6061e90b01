"""Disk images of Debian nodes, and builds of the product for them, cached outside the tree."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

LAB = Path(__file__).resolve().parent
SOURCE = LAB.parent.parent
CACHE = Path(os.environ.get("GPU_ADOPT_LAB_CACHE", Path.home() / ".cache/gpu-adopt-lab"))
SUDO = [] if os.geteuid() == 0 else ["sudo"]

PACKAGES = """
    systemd-sysv dbus dbus-user-session libpam-systemd udev linux-image-cloud-amd64 initramfs-tools
    iproute2 procps mount bsdutils openssh-server openssh-client rsync tmux xauth sudo cron at bpftool
    munge slurmd slurmctld slurm-client libpam-slurm-adopt
    screen mosh podman crun uidmap openmpi-bin
    gcc libc6-dev meson pkg-config libpam0g-dev libbpf-dev libsystemd-dev libslurm-dev libjson-c-dev
    scdoc debhelper git
""".split()
BUILD = """
    [ -e b/build.ninja ] || meson setup --prefix=/usr -Dwerror=true b /source
    rm -rf stage
    DESTDIR=$PWD/stage meson install -C b
    tar -C stage -cf product.tar.new .
    mv product.tar.new product.tar
"""


@dataclass(frozen=True)
class Suite:
    name: str
    slurm: tuple[int, int]
    cgroup_v1: bool = False
    polkit: str = "polkitd"


SUITES = {
    suite.name: suite
    for suite in (
        Suite("bullseye", (20, 11), cgroup_v1=True, polkit="policykit-1"),
        Suite("bookworm", (22, 5)),
        Suite("trixie", (24, 11)),
        Suite("forky", (26, 5)),
    )
}


def step(title: str, command: list[str], log: Path) -> None:
    """Runs a long command with its output in a log, showing that it is alive."""
    start = time.monotonic()
    print(f"lab: {title}", file=sys.stderr, flush=True)
    with log.open("w") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        while process.poll() is None:
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                last = log.read_text(errors="replace").strip().rpartition("\n")[2][:70]
                print(f"lab: {title}, {time.monotonic() - start:.0f} s: {last}", file=sys.stderr, flush=True)
    if process.returncode:
        raise RuntimeError(f"{title} failed; the end of {log}:\n{log.read_text(errors='replace')[-4000:]}")


def host_mirror() -> list[str]:
    """The Debian mirror that this machine's apt uses; none leaves the choice to mmdebstrap."""
    if "GPU_ADOPT_LAB_MIRROR" in os.environ:
        return [os.environ["GPU_ADOPT_LAB_MIRROR"]]
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    return subprocess.check_output(query, text=True).split()[:1]


class Image:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.packages = [*PACKAGES, suite.polkit]
        self.dir = CACHE / suite.name
        self.root = self.dir / "root"
        self.disk = self.dir / "disk.img"
        self.kernel = self.dir / "vmlinuz"
        self.initrd = self.dir / "initrd.img"
        self.key = self.dir / "id_ed25519"
        # Time stamps of another checkout say nothing about this one, so each builds in a directory of its own.
        self.build_dir = "/build/" + hashlib.sha256(bytes(SOURCE)).hexdigest()[:12]
        self.product = Path(f"{self.root}{self.build_dir}/product.tar")

    def prepare(self) -> Path:
        """Brings the image up to date, builds the working tree for it, and returns that build as a tar file."""
        self.dir.mkdir(parents=True, exist_ok=True)
        with (self.dir / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            script = (LAB / "guest/image.sh").read_bytes()
            recipe = hashlib.sha256(" ".join(self.packages).encode() + script).hexdigest()
            stamp = self.dir / "recipe"
            if not stamp.exists() or stamp.read_text() != recipe:
                stamp.unlink(missing_ok=True)
                self._bootstrap()
                self._make_disk()
                stamp.write_text(recipe)
            self.build("building gpu-adopt", BUILD)
            return self.product

    def _step(self, title: str, command: list[str]) -> None:
        step(f"{self.suite.name}: {title}", SUDO + command, self.dir / "step.log")

    def _bootstrap(self) -> None:
        self._step("clearing the old image", ["rm", "-rf", "--one-file-system", str(self.root), str(self.disk)])
        if not self.key.exists():
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", self.key], check=True)
        self._step("installing Debian", [
            "unshare", "--mount", "mmdebstrap", "--variant=apt", "--include=" + ",".join(self.packages),
            "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg",
            '--aptopt=Acquire::Check-Valid-Until "false"', "--dpkgopt=force-unsafe-io",
            f"--customize-hook=upload {self.key} /root/lab-key",
            f"--customize-hook=upload {LAB}/guest/image.sh /root/image.sh",
            '--customize-hook=chroot "$1" sh /root/image.sh',
            self.suite.name, str(self.root), *host_mirror(),
        ])

    def _make_disk(self) -> None:
        self.disk.touch()
        self._step("making the disk", ["mke2fs", "-qF", "-t", "ext4", "-d", str(self.root), str(self.disk), "6G"])
        for copy in (self.kernel, self.initrd):
            shutil.copyfile(next((self.root / "boot").glob(copy.name + "-*")), copy)

    def build(self, title: str, script: str) -> Path:
        """Runs a script with the image's tools, at native speed, and returns its directory. The tree is in /source."""
        directory = Path(f"{self.root}{self.build_dir}")
        step(f"{self.suite.name}: {title}",
             SUDO + ["unshare", "--mount", "sh", str(LAB / "guest/build.sh"), str(self.root), str(SOURCE),
                     self.build_dir, script], self.dir / f"{directory.name}.log")
        return directory
