#!/bin/sh
# test_health_check.sh PROGRAM: what the health check tells scontrol, for each report and each state of the node.
set -eu
program=$1
bin=$(mktemp -d)
trap 'rm -r "$bin"' EXIT

cat >"$bin/gpu-adopt" <<'END'
#!/bin/sh
printf "$REPORT"
exit "$STATUS"
END
cat >"$bin/scontrol" <<'END'
#!/bin/sh
if [ "$1" = update ]; then echo "$*"; exit; fi
[ "$REASON" != unreachable ] || exit 1
printf 'NodeName=gpu01\n   State=%s ThreadsPerCore=1\n' "$STATE"
[ -z "$REASON" ] || printf '   Reason=%s [root@2025-01-01T00:00:00]\n' "$REASON"
END
chmod +x "$bin"/*

# expect REPORT STATUS REASON UPDATE [STATE]
expect() {
	told=$(env -i PATH="$bin:/usr/bin:/bin" SLURMD_NODENAME=gpu01 REPORT="$1" STATUS="$2" REASON="$3" \
		STATE="${5:-IDLE${3:++DRAIN}}" sh "$program")
	[ "$told" = "${4:+update NodeName=gpu01 $4}" ] || { echo "report \"$1\", reason \"$3\": $told" && exit 1; }
}

faults='fault pam.systemd  /etc/pam.d/x:3\nfault sshd.use-pam\nwarning pam.no-rescue\n'
ours='gpu-adopt: pam.systemd sshd.use-pam'
expect 'ok\n' 0 '' ''
expect 'warning pam.no-rescue\n' 0 '' ''
expect "$faults" 1 '' "State=DRAIN Reason=$ours"
expect "$faults" 1 "$ours" ''
expect "$faults" 1 'gpu-adopt: pam.syntax' "State=DRAIN Reason=$ours"
expect "$faults" 1 'bad DIMM' ''
expect "$faults" 1 unreachable ''
expect 'ok\n' 0 "$ours" State=UNDRAIN
expect 'ok\n' 0 "$ours" State=UNDRAIN DOWN+DRAIN
expect 'ok\n' 0 "$ours" '' IDLE
expect "$faults" 1 "$ours" "State=DRAIN Reason=$ours" IDLE
expect "$faults" 1 'bad DIMM, since mended' "State=DRAIN Reason=$ours" MIXED
expect "$faults" 1 'Not responding' '' 'DOWN*'
expect 'ok\n' 0 'bad DIMM, not gpu-adopt: x' ''
expect '' 139 "$ours" ''
expect '' 1 "$ours" ''
