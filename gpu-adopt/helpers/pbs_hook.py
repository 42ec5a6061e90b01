"""A PBS hook that gives a job's own processes the cgroup and the GPUs of its SSH logins. It runs on Python 2 and 3."""

import os
import subprocess

import pbs  # type: ignore[import]

HELPER = "@HELPER_DIR@/pbs-hook"

event = pbs.event()


def run(*words):
    # type: (str) -> tuple[int, str]
    helper = subprocess.Popen((HELPER,) + words, stdout=subprocess.PIPE, env={"LANG": "C"}, universal_newlines=True)
    output = helper.communicate()[0]
    return helper.returncode, output


# The server sends a hook to every node, whether gpu-adopt is installed there or not.
if not os.path.exists(HELPER):
    pass
elif event.type == pbs.EXECJOB_PRETERM:
    # A refusal or an exception here would keep the job from being killed.
    try:
        run("preterm", event.job.id)
    except EnvironmentError:
        pass
else:
    # At a launch, this script's parent is about to become the job's process.
    launches = event.type == pbs.EXECJOB_LAUNCH
    status, output = run("launch", event.job.id, str(os.getppid())) if launches else run("begin", event.job.id)
    if status:
        event.reject("gpu-adopt cannot confine job %s: %s" % (event.job.id, output.strip()))
    for line in output.splitlines():
        name, _, value = line.partition("=")
        # PBS joins a job's variables with commas, and has had one way to escape them only since 19.1, which brought
        # that event. With the variable unset, programs find just the GPUs that open.
        fits = "," not in value or hasattr(pbs, "EXECJOB_RESIZE")
        event.env[name] = value.replace(",", "\\,") if fits else None

event.accept()
