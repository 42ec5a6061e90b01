#!/bin/sh
# build.sh ROOT SOURCE: builds and installs SOURCE with an image's own tools, at native speed, into
# ROOT/build/product.tar. Run it in a mount namespace of its own.
set -eu
root=$1

mkdir -p "$root/source" "$root/build"
mount --bind -o ro "$2" "$root/source"
mount --rbind /dev "$root/dev"
mount -t proc proc "$root/proc"
# Time stamps of another checkout say nothing about this one.
if [ "$(cat "$root/build/source" 2>/dev/null)" != "$2" ]; then
	rm -rf "$root/build/b"
	echo "$2" >"$root/build/source"
fi
exec chroot "$root" env -i PATH=/usr/bin:/bin LANG=C.UTF-8 sh -ec '
	cd /build
	[ -e b/build.ninja ] || meson setup --prefix=/usr -Dwerror=true b /source
	rm -rf stage
	DESTDIR=/build/stage meson install -C b
	tar -C stage -cf product.tar.new .
	mv product.tar.new product.tar'
