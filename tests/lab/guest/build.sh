#!/bin/sh
# build.sh ROOT SOURCE DIR SCRIPT: runs SCRIPT in ROOT/DIR with an image's own tools, at native speed, and with SOURCE
# in /source. Run it in a mount namespace of its own.
set -eu
root=$1

mkdir -p "$root/source" "$root$3"
mount --bind -o ro "$2" "$root/source"
mount --rbind /dev "$root/dev"
mount -t proc proc "$root/proc"
exec chroot "$root" env -i -C "$3" PATH=/usr/bin:/bin LANG=C.UTF-8 sh -ec "$4"
