gpu-adopt.conf(5) "pam_gpu_adopt" "File Formats Manual"

# NAME

gpu-adopt.conf - settings of pam_gpu_adopt

# SYNOPSIS

_/etc/security/gpu-adopt.conf_

# DESCRIPTION

The file is optional, and is read at each login. It holds _key_ = _value_ lines, with *#* for comments. Keys ignore
case, values may be quoted, and lists are separated by commas or blanks. It must belong to root, be writable by nobody
else, and be at most 64 KiB.

Each key is also an argument of *pam_gpu_adopt*(8), such as *exempt=ondemand*, which wins over the file.
The fence, *gpu-adopt enable* and *gpu-adopt doctor* also heed the arguments in sshd's stack. slurm-hook and the
commands that report read only the file.

An unknown key is logged and ignored. A bad value refuses ordinary users with its file and line. *gpu-adopt doctor*
reports both.

# SETTINGS

*admins* = _groups_
	Members are adopted if they have a job, and otherwise let in unconfined. The default is *sudo,wheel*. Run
	*gpu-adopt enable* after a change.

*exempt* = _users and groups_
	Never adopted, refused or fenced. *@*_name_ is only a group. A list costs each login a group look-up. Run
	*gpu-adopt enable* after a change.

*enforce* = *yes*|*no*
	*no* logs what would happen and changes nothing. The default is *yes*. Run *gpu-adopt enable* after a change.

# THE FENCE

What an ordinary user starts outside their jobs, through systemd's user manager, su, cron or at, still runs. It opens no
GPU, and has a small budget. Run *gpu-adopt enable* after a change.

*fence* = *yes*|*no*
	The default is *yes*.

*fence_cpus* = _number_
	Each user's CPUs, such as *0.5*. The default is *1*, and the least *0.1*.

*fence_memory* = _size_
	Each user's memory, with the unit *M*, *G* or *T*. The default is *1G*, and the least *64M*.

# SLURM

*slurm_conf* = _path_
	Needed only if slurmd's *-f*, its *SLURM_CONF*, its prefix and the usual directories do not lead to the file.
	Setting it also settles that the scheduler is Slurm.

*has_task_prolog* = *yes*|*no*
	Tells slurm-hook that the TaskProlog runs it, where it cannot see that itself. The default is *no*.

# PBS

*pbs_cgroup* = _templates_
	The paths that a job's cgroup may have below the cgroup mount, if the pbs_cgroups hook does not lay them out as
	OpenPBS's does. *%j* is the job's id, *%e* that id escaped as a unit name, *%n* its number, *%i* its array index,
	and *%I* that index plus 1.

# ARGUMENTS OF PAM_SLURM_ADOPT

These keep their meanings. The first value is the default.

*action_no_jobs* = *deny*|*ignore*
	*ignore* leaves a user with no job to the rest of the PAM stack.

*action_unknown* = *newest*|*allow*|*deny*
	For a user with several jobs, if neither *gpu-adopt connect*, the connection's source nor *gpu-adopt use* names one.
	*newest* takes the one in use, else the newest, and *allow* admits them unconfined.

*action_adopt_failure* = *deny*|*allow*
	*allow* admits a login that could not be confined. It is pam_slurm_adopt's default.

*action_generic_failure* = *deny*|*ignore*|*allow*
	For when the scheduler cannot be asked. pam_slurm_adopt's default is *ignore*.

*disable_x11* = *0*|*1*
	*1* leaves *DISPLAY* and *XAUTHORITY* alone.

*join_container* = *true*|*false*
	*false* keeps the login out of the job's namespaces.

*nodename* = _name_
	Needed only with several slurmd on a host. *NodeHostname* and *slurmd -N* are followed. It also names a PBS node.

*service* = *\**|_name_
	The only PAM service to act in. pam_slurm_adopt's default is *sshd*.

*log_level* = *info*|_level_
	Below *info*, logins that go well are not logged.

*ignore_root*, *single_job_skip_rpc*
	Accepted, with no effect.

# EXAMPLES

```
admins = sudo, hpc-staff
exempt = ondemand, @monitoring
```

# SEE ALSO

*pam_gpu_adopt*(8), *gpu-adopt*(1)
