#!/bin/sh
# Usage: check_injected.sh MODULE FAILING_COPY
# Each function that the module imports is either defined in the copy, where it can be made to fail, or listed here.
set -eu
export LC_ALL=C

cannot_fail='
	_exit prctl free globfree qsort feof dirfd time timegm clock_gettime uname getpid getuid geteuid signal sigprocmask
	sigemptyset sigfillset inet_ntop inet_pton bcmp bsearch memchr memcmp memcpy memmem memmove memset
	snprintf vsnprintf strcasecmp strcasestr strchr strcmp strcspn strerror_r strlen strncasecmp strncmp strnlen strpbrk
	strptime strrchr strsep strspn strstr strtoul strverscmp tolower pam_get_item pam_getenv'
# These write to memory streams only, and fclose reports their failure.
reported_later='fprintf fputs fputc fwrite ferror'

# Without the version, and the marks of fortified and large-file variants
plain() {
	sed -E 's/@.*//; s/^__isoc[0-9]+_//; s/^__(.*)_(chk|2)$/\1/; s/64$//' | sort -u
}

# shellcheck disable=SC2086 # lists of words
known=$({ nm --defined-only "$2" | awk '{ print $3 }'; printf '%s\n' $cannot_fail $reported_later; } | plain)
missing=$(nm --dynamic --undefined-only "$1" | awk '$1 == "U" { print $2 }' |
	grep -vE '^__([a-z]*san_|sanitizer_|gcov_|ctype_|errno_|stack_chk_)' | plain | grep -vxF "$known" | xargs)
[ -z "$missing" ] || {
	echo "The module calls $missing. Add each to failing/calls.c, or to the list in $0." >&2
	exit 1
}
