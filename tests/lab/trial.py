"""What must hold under any fault: a login is confined or refused in time, root gets in, and nothing is left."""

from image import LAB
from node import ALL_GPUS, Node

DEADLINE_MICROSECONDS = 5_000_000
BPF_COMMANDS = {"load": 5, "attach": 8, "query": 16}


class Trial:
    """A node on which a test causes faults. It ends with `nothing_is_left`."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.install("leftovers")
        node.sh("leftovers >/run/lab/left-by-others")

    def install(self, tool: str) -> None:
        self.node.write(f"/usr/local/bin/{tool}", (LAB / "guest" / tool).read_text(), "755")

    def tamper(self, helper: str, how: str, number: int) -> None:
        """Runs the real helper under guest/tamper.c from now on."""
        if self.node.attempt("test -e /usr/local/bin/tamper").returncode:
            built = self.node.image.build("building tamper", """mkdir -p tamper/usr/local/bin
                cc -o tamper/usr/local/bin/tamper /source/tests/lab/guest/tamper.c
                tar -C tamper -cf tamper.tar .""")
            self.node.unpack(built / "tamper.tar")
        self.node.replace_helper(helper, f'exec /usr/local/bin/tamper {how} {number} /root/helpers/{helper} "$@"')

    def mend(self) -> None:
        """Takes back the test's changes to the node."""
        self.node.sh("pkill -CONT slurmstepd; touch /run/lab/undo; tac /run/lab/undo | sh; rm /run/lab/undo")

    def decision(self, user: str, result: str) -> dict[str, str]:
        """The last audit line, which has to be about this login, and in time."""
        audit = self.node.audit()
        assert (audit["user"], audit["result"]) == (user, result), audit
        assert int(audit["microseconds"]) <= DEADLINE_MICROSECONDS, audit
        return audit

    def confined(self, user: str, job: str, gpus: str) -> dict[str, str]:
        """Logs in, and returns the audit line."""
        seen = self.node.run(user, "echo $SLURM_JOB_ID $(opens); echo $(</proc/self/cgroup)")
        assert seen.partition("\n")[0] == f"{job} {gpus}".strip() and "/step_extern" in seen, seen
        return self.decision(user, "adopted")

    def refused(self, user: str, cause: str) -> dict[str, str]:
        """Tries to log in, and returns the audit line. Both the user and the log have to be told the cause."""
        said = self.node.refusal(user)
        assert cause in said, said
        audit = self.decision(user, "refused")
        assert cause in audit["detail"], audit
        return audit

    def confined_or_refused(self, user: str, gpus: str, cause: str) -> bool:
        """For a fault that a login may or may not meet. Returns whether it was let in."""
        result = self.node.ssh(user, "opens; echo $(</proc/self/cgroup)")
        if result.returncode:
            assert cause in result.stdout + result.stderr and "::/" not in result.stdout, result
        else:
            assert result.stdout.startswith(f"{gpus}\n") and "/step_extern" in result.stdout, result
        self.decision(user, "refused" if result.returncode else "adopted")
        return not result.returncode

    def root_gets_in(self) -> None:
        seen = self.node.opens("root")
        assert seen == ALL_GPUS, seen

    def end_jobs(self) -> None:
        self.node.sh("scancel --partition=lab")
        self.node.until('[ -z "$(squeue --noheader)" ]')

    def another_job_comes_and_goes(self) -> None:
        """Its watcher sweeps up after those that could not."""
        self.confined("carol", self.node.job("carol", gpus=0), "")
        self.end_jobs()

    def nothing_is_left(self) -> None:
        self.end_jobs()
        left = self.node.sh("""end=$((SECONDS + 20))
            while left=$(leftovers | grep -vxFf /run/lab/left-by-others) && [ $SECONDS -lt $end ]; do sleep 0.3; done
            echo "$left" """)
        assert not left, f"left behind:\n{left}"
