gpu-adopt(1) "pam_gpu_adopt" "General Commands Manual"

# NAME

gpu-adopt - set up, check and use SSH logins that are confined to a job

# SYNOPSIS

*gpu-adopt* _command_ [_option_]...

*gpu-adopt* [_command_] *--help*

*gpu-adopt --version*

# DESCRIPTION

*gpu-adopt* goes with *pam_gpu_adopt*(8), which makes an SSH login to a compute node part of the user's job. Every
command has examples in its *--help*.

# COMMANDS FOR USERS

## status [--json]

Says which job this shell is in. Lists your jobs on this node with their GPUs, memory, OOM kills and time left, and the
job that holds each of your IDE and tmux servers.

## use JOB | none | --clear

Sends your next SSH logins on this node to one of your jobs here, given by id or name, until that job ends. A login
that comes from one of your jobs still goes to that job.

*none*
	For admins: your next logins stay outside your jobs.

*--clear*
	Take the choice back.

## ssh-config [--login HOST] [--suffix WORD] [--port PORT]

Run on a login node, it prints lines for the top of _~/.ssh/config_ on your own machine. *ssh* _JOB_*.gpu* then lands
in that job, by id or name, and so do VS Code, scp and rsync.

*--login* _HOST_
	The name by which your machine reaches the login node.

*--suffix* _WORD_
	In place of *gpu*, to tell clusters apart.

*--port* _PORT_
	Where the compute nodes' sshd listens, if not on 22.

## connect [--port PORT] [--host-keys] JOB

The ProxyCommand of those lines, run on a login node. It finds one of your jobs by id or name, waits until that runs,
and connects to its first node in such a way that the login lands in that job. A last part such as *.gpu* is cut from
_JOB_.

*--host-keys*
	Print that node's host keys instead, for ssh's *KnownHostsCommand*.

# COMMANDS FOR ADMINS

## enable [--dry-run] [--yes] [--root DIR] [--service NAME]

Adds the module to sshd's PAM stack, in place of pam_slurm_adopt if that is there. It puts up the fence around
what users run outside their jobs, and adds a line to the stacks of cron and atd for that. It ends no login and no job,
and sshd needs no restart. Run it again after changing a setting.

*--dry-run*
	Show the diff and change nothing.

*--yes*
	Do not ask, even if jobs, logins or staff are affected.

*--root* _DIR_
	Work on the files of an image. Nothing live is looked at, and nothing is asked.

*--service* _NAME_
	The PAM service, if sshd does not use *sshd*.

## disable [--dry-run] [--yes] [--root DIR] [--service NAME]

Undoes *enable*, puts back the lines that it replaced, and lifts the fence. Logins that are in a job stay there. The
options are those of *enable*; it never asks.

## doctor [--json | --brief] [--root DIR] [--node NAME] [--service NAME] [--user NAME]

Says whether SSH logins here are confined to their jobs. For each problem it gives the cause, the file and line, and a
command that mends it. It changes nothing, and exits with 1 if it finds a fault. The package's _doctor.md_ lists the
findings.

*--brief*
	Print a line for each problem, or *ok*, alike on all nodes that are alike. It is meant for *clush -b*.

*--root* _DIR_
	Read the files of an image, and nothing live.

*--node* _NAME_
	The node's name in slurm.conf.

*--service* _NAME_
	The PAM service, if it is not that of the system's sshd.

*--user* _NAME_
	Also open a real session for that user, and report its job and the GPUs that open.

## inspect [JOB | --pid PID] [--json]

Shows each job's owner, limits and logins, who enforces its device limits, and the GPU files that really open; then
the processes that hold a GPU outside its job. For one _JOB_ it adds the cgroups.

*--pid* _PID_
	Show the same of one process. This needs no scheduler.

## gpus [--json] [--root DIR] [--node NAME]

Lists the node's GPUs with the scheduler's index, the device files and the UUID; for root, also the jobs that hold
them. It opens no GPU. It exits with 1 if the indices cannot be told.

*--root* _DIR_
	Read the files of an image, and nothing live.

*--node* _NAME_
	The node's name in slurm.conf.

## run (--gpus LIST | --like JOB) [--user NAME] [--explain] -- COMMAND...

Runs a command to which only some GPUs open, and passes on its exit status and signals. Only devices are limited. When
it ends, whatever it left running is killed.

*--gpus* _LIST_
	Indices as *gpus* shows them, such as 0,2-3; or *none*. With no scheduler, GPUs are numbered in PCI order.

*--like* _JOB_
	Exactly what Slurm's filter closes for that job. If it has none, what is closed for the job's logins.

*--user* _NAME_
	Run as that user.

*--explain*
	Run nothing, and print the shell commands that do the same on cgroup v1.

# COMMON OPTIONS

*--json*
	Print one JSON object in place of the table.

*--help*
	Describe the command, with examples.

# EXIT STATUS

*0*
	Fine.

*1*
	A fault was found, or the command failed or was declined.

*2*
	Bad usage.

# FILES

These are in _/usr/libexec/gpu-adopt_, and all are optional.

_slurm-hook_
	For Slurm's *Prolog*, *TaskProlog* and *Epilog*. It confines the jobs themselves where Slurm does not.

_pbs-hook.qmgr_
	Input for *qmgr* that installs the like hook for PBS.

_health-check_
	For Slurm's *HealthCheckProgram*. It drains the node while *doctor* finds a fault.

# EXAMPLES

Turn the module on, and check the node:

```
gpu-adopt enable
gpu-adopt doctor
```

See what a program does with one GPU:

```
gpu-adopt run --gpus 1 --user alice -- nvidia-smi
```

# SEE ALSO

*pam_gpu_adopt*(8), *gpu-adopt.conf*(5)
