"""A researcher's own machine, set up with what `gpu-adopt ssh-config` prints."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from image import LAB
from machine import Machine, Result


class Client:
    def __init__(self, login_node: Machine, user: str) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="lab-")
        home = Path(self.scratch.name)
        stanza = login_node.sh(f"runuser -u {user} -- gpu-adopt ssh-config --login 127.0.0.1")
        # ssh takes ~ from the user database, so the stanza is kept away from the real one by other means.
        (home / "config").write_text(stanza.replace("~/.ssh", str(home)) + f"""
            IdentityFile {login_node.image.key}
            KexAlgorithms curve25519-sha256
            Host gpu-login
            Port {login_node.control_port}
            StrictHostKeyChecking no
            UserKnownHostsFile /dev/null
            LogLevel ERROR
            """)
        self.program = home / "ssh"
        self.program.write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {home}/config "$@"\n')
        self.program.chmod(0o755)
        self.environment = {**os.environ, "PATH": f"{home}:{os.environ['PATH']}",
                            "SSH_ASKPASS": str(LAB / "guest/askpass"), "SSH_ASKPASS_REQUIRE": "force"}

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run([self.program, "-Oexit", "gpu-login"], capture_output=True)
        self.scratch.cleanup()

    def start(self, host: str, command: str, *options: str, **popen: Any) -> "subprocess.Popen[str]":
        return subprocess.Popen([str(self.program), *options, host, command], env=self.environment, text=True,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, **popen)

    def run(self, host: str, command: str, *options: str) -> Result:
        return subprocess.run([str(self.program), *options, host, command], env=self.environment, text=True, input="",
                              capture_output=True, timeout=120)
