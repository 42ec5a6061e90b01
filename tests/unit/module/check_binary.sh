#!/bin/sh
# Usage: check_binary.sh exports|libraries MODULE
# Whatever the module links or exports enters sshd's address space.
set -eu
export LC_ALL=C

if [ "$1" = exports ]; then
	expected='pam_sm_acct_mgmt pam_sm_close_session pam_sm_open_session'
	found=$(nm --dynamic --defined-only "$2" | awk '{ print $3 }' | sort | xargs)
else
	expected='libc.so.6 libpam.so.0'
	# On some architectures libc keeps the stack protector's guard in its loader.
	found=$(objdump -p "$2" | awk '$1 == "NEEDED" && $2 !~ /^ld/ { print $2 }' | sort | xargs)
fi
[ "$found" = "$expected" ] || {
	echo "$1: expected $expected, found $found" >&2
	exit 1
}
