"""A PBS hook that gives a job's own processes the cgroup and the GPUs of its SSH logins. It runs on Python 2 and 3."""

import os
import subprocess

import pbs  # type: ignore[import]

HELPER = "@HELPER_DIR@/pbs-hook"

event = pbs.event()

# The server sends a hook to every node, whether gpu-adopt is installed there or not.
if os.path.exists(HELPER):
    # At a launch, this script's parent is about to become the job's process.
    words = ["launch", event.job.id, str(os.getppid())] if event.type == pbs.EXECJOB_LAUNCH else ["begin", event.job.id]
    helper = subprocess.Popen([HELPER] + words, stdout=subprocess.PIPE, env={"LANG": "C"}, universal_newlines=True)
    output = helper.communicate()[0]
    if helper.returncode:
        event.reject("gpu-adopt cannot confine job %s: %s" % (event.job.id, output.strip()))
    for line in output.splitlines():
        name, _, value = line.partition("=")
        # PBS joins a job's variables with commas.
        event.env[name] = value.replace(",", "\\,")

event.accept()
