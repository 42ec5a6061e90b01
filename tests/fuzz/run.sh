#!/bin/sh
# Usage: run.sh TARGET SEEDS [LIBFUZZER-OPTION...]
# libFuzzer adds what it finds to the first directory that it is given, so that is a throw-away one.
set -eu

target=$1
shift
corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT
"$target" -timeout=20 "$corpus" "$@"
