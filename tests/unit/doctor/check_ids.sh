#!/bin/sh
# check_ids.sh SOURCE_DIR: the manual lists exactly the findings that the checks can report, and a test names each.
set -eu
cd "$1"
id='(pam|sshd|slurm|pbs|gpu|cgroup|systemd|selinux)\.[a-z0-9-]+'
reported=$(grep -ohE "\"$id\"" lib/doctor/check_*.c | tr -d '"' | grep -vE '\.(conf|controllers|procs)$' | sort -u)
listed=$(grep -oE "^\| \`$id\`" docs/doctor.md | tr -d '|` ' | sort -u)
status=0

[ -n "$reported" ]
for one in $(printf '%s\n' "$reported" "$listed" | sort | uniq -u); do
	echo "$one is in only one of lib/doctor and docs/doctor.md"
	status=1
done
for one in $reported; do
	grep -rqF "\"$one\"" tests/unit tests/lab || { echo "no test names $one" && status=1; }
done
exit $status
