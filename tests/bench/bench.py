"""Times logins against pam_slurm_adopt's, and the commands and the hook, on lab nodes. Prints Markdown."""

import argparse
from collections.abc import Callable

import timing
from bench_logins import bench_pbs, bench_scale, bench_targets
from bench_ssh import bench_copy, bench_ssh
from bench_tools import bench_commands, bench_hook
from image import SOURCE, SUITES
from node import Node, Site, running_node

PARTS: dict[str, Callable[[Node], None]] = {
    "targets": bench_targets,
    "ssh": bench_ssh,
    "copy": bench_copy,
    "commands": bench_commands,
    "hook": bench_hook,
    "pbs": bench_pbs,
    "scale": lambda node: bench_scale(node, SOURCE / "docs/speed.svg"),
}
DEFAULT = {"bookworm": ["targets"], "trixie": list(PARTS), "forky": ["targets"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--suite", choices=[name for name, suite in SUITES.items() if not suite.cgroup_v1],
                        action="append", help="the Debian suite to boot; all three by default")
    parser.add_argument("--part", choices=PARTS, action="append",
                        help="by default targets on each suite and all on trixie; scale redraws docs/speed.svg")
    arguments = parser.parse_args()
    for suite in arguments.suite or DEFAULT:
        with running_node(suite) as node:
            timing.install(node)
            for part in arguments.part or DEFAULT[suite]:
                node.sh("lab-reset")
                node.configure(Site())
                PARTS[part](node)


if __name__ == "__main__":
    main()
