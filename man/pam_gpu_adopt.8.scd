pam_gpu_adopt(8) "pam_gpu_adopt" "Linux-PAM Manual"

# NAME

pam_gpu_adopt - make an SSH login part of the user's job, with only the job's GPUs

# SYNOPSIS

*pam_gpu_adopt.so* [_key_=_value_]... [*fence-only*]

# DESCRIPTION

The module moves a login to a compute node into one of the user's running Slurm or PBS jobs. The login then has the
job's GPUs, CPUs and memory, and ends with the job. It is admitted only after the kernel has confirmed that it is in
the job's cgroup and that no other GPU opens. A user with no job on the node is refused, and so is a login that cannot
be confined; both are told why.

Of several jobs, a login takes the one that *gpu-adopt connect* asked for, else the one that the connection comes from,
else the one named with *gpu-adopt use*, else the one that the user's earlier logins still use, else the newest.

Root and the system accounts of _/etc/passwd_ pass untouched. Members of *admins* are adopted if they have a job, and
otherwise admitted unconfined.

Let *gpu-adopt enable* write the lines, and *gpu-adopt doctor* check them. pam_systemd stays in the stack. Slurm needs
*PrologFlags=Contain* and *ProctrackType=proctrack/cgroup*. PBS needs no setting.

What ordinary users start outside their jobs opens no GPU and has a small budget. See THE FENCE in *gpu-adopt.conf*(5).

# OPTIONS

Every key of *gpu-adopt.conf*(5) is an option, and wins over that file. That includes the arguments of
pam_slurm_adopt. Give the account line and the session line the same options.

*fence-only*
	For the session stacks of cron and atd. The module looks for no job, and moves the caller behind the user's fence,
	where no GPU opens. It takes its settings from the file and from sshd's line.

# MODULE TYPES PROVIDED

*account*
	Refuses early, with a message. It never adopts. Without a session line it refuses every ordinary user.

*session*
	Decides afresh, adopts and verifies. It has to come after pam_systemd and pam_env.

# RETURN VALUES

PAM_SUCCESS
	The login is in its job, or is let in by *admins*, *exempt* or an action of *allow*.

PAM_IGNORE
	The user is root or a system account, *enforce* is *no*, *service* names another service, or the action is
	*ignore*.

PAM_PERM_DENIED
	The account phase refuses the login. Under OpenSSH 9.8 and later it only gives the reason, and leaves the refusal
	to the session phase, which *PerSourcePenalties* does not count.

PAM_SESSION_ERR
	The session phase refuses the login.

PAM_USER_UNKNOWN
	There is no such user.

# ENVIRONMENT

The module reads nothing from its caller's environment. It takes sshd's *SSH_CONNECTION* from PAM's, as a hint to the
job that the connection comes from. A confined login gets these:

*SLURM_JOB_ID* or *PBS_JOBID*
	The job.

*CUDA_VISIBLE_DEVICES*, *ROCR_VISIBLE_DEVICES* or *ZE_AFFINITY_MASK*
	The job's GPUs, as they are numbered once the others are closed.

*XDG_RUNTIME_DIR*, *TMUX_TMPDIR*
	A private directory that lasts until the job ends. *DBUS_SESSION_BUS_ADDRESS* is unset.

*DISPLAY*, *XAUTHORITY*
	The job's, if it was started with *--x11*.

# FILES

_/etc/security/gpu-adopt.conf_
	The settings.

_/run/gpu-adopt_
	A record of each job that has had a login, and the choices of *gpu-adopt use*.

_/run/gpu-adopt/users/UID/JOB_
	A job's runtime directory.

_/usr/libexec/gpu-adopt_
	The helper programs. None is setuid.

# EXAMPLES

The simplest form, in _/etc/pam.d/sshd_:

```
account  required  pam_gpu_adopt.so
session  required  pam_gpu_adopt.so
```

With these two lines, a missing module locks out everyone, root too. The lines that *gpu-adopt enable* writes let root
and admins in even then.

# NOTES

Each decision is one line in syslog's authpriv facility:

```
journalctl --grep 'pam_gpu_adopt.*result='
```

The package's documentation explains that line and each refusal in _login.md_, and what is not stopped in
_threat-model.md_.

# SEE ALSO

*gpu-adopt*(1), *gpu-adopt.conf*(5), *pam.d*(5), *pam_systemd*(8), *sshd*(8)

# AUTHOR

The pam_gpu_adopt authors.
