"""Boots a throw-away Slurm node, starts a one-GPU job, and shows which GPUs an SSH login opens."""

import argparse
import subprocess
import sys

from image import SUITES
from node import Node, running_node


def show_login(node: Node, title: str) -> str:
    opened = node.opens("alice")
    print(f"\n{title}\n  $ ssh alice@node1 opens\n  {opened}", flush=True)
    return opened


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--shell", action="store_true", help="then leave you on the node, as root")
    parser.add_argument("--suite", choices=SUITES, default="bookworm", help="the Debian suite to boot")
    arguments = parser.parse_args()

    with running_node(arguments.suite) as node:
        job = node.job("alice", script="exec sleep infinity")
        print(f"\nnode1 runs {node.sh('sinfo --version')} and has four stand-in GPUs. Job {job} of alice holds one.")
        print("`opens` tries to open each GPU and prints those that the kernel allows.")

        node.use_stock_stack("account required pam_slurm_adopt.so")
        show_login(node, "With pam_slurm_adopt:")
        node.enable()
        confined = show_login(node, "After `gpu-adopt enable`:") == "nvidia0"
        print("\nAn interactive login is told:", *node.greeting("alice"), sep="\n  ")
        print("\nbob, who has no job, is told:", *node.refusal("bob").splitlines()[:2], sep="\n  ")

        if arguments.shell:
            print("\nTry `gpu-adopt inspect` or `ssh alice@node1`. The node is thrown away when you exit.", flush=True)
            subprocess.run(node.ssh_command("root", "-t"))
    return 0 if confined else 1


if __name__ == "__main__":
    sys.exit(main())
