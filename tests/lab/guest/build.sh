#!/bin/sh
# build.sh ROOT SOURCE DIR: builds and installs SOURCE with an image's own tools, at native speed, into
# ROOT/DIR/product.tar. Run it in a mount namespace of its own.
set -eu
root=$1

mkdir -p "$root/source" "$root$3"
mount --bind -o ro "$2" "$root/source"
mount --rbind /dev "$root/dev"
mount -t proc proc "$root/proc"
# shellcheck disable=SC2016 # expanded in the chroot
exec chroot "$root" env -i PATH=/usr/bin:/bin LANG=C.UTF-8 DIR="$3" sh -ec '
	cd "$DIR"
	[ -e b/build.ninja ] || meson setup --prefix=/usr -Dwerror=true b /source
	rm -rf stage
	DESTDIR=$DIR/stage meson install -C b
	tar -C stage -cf product.tar.new .
	mv product.tar.new product.tar'
