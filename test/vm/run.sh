#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# run.sh BUILD TEST...: runs programs of BUILD/test, or for "disks" disks.sh, in a QEMU guest, under
# software emulation. The guest is Debian's kernel and an initramfs, with no disk and no network but
# its own loopback.
set -euo pipefail
# shellcheck source=mk/common.sh
source "$(dirname "$0")/../../mk/common.sh"

# Seconds. It only turns a hang into a failure.
PATIENCE=1800
PATH=$PATH:/usr/sbin:/sbin

build=$(realpath "$1")
shift
here=$(dirname "$0")
checkout=$here/../..
unpacked=$SODE_CACHE/vm/kernel
work=$(mktemp -d)
root=$work/root
trap 'rm -rf "$work"' EXIT

# The package is unpacked, since installing it would change how this machine boots.
fetch_kernel() (
	lock_cache vm
	[[ ! -d $unpacked ]] || return 0
	local package
	package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ {print $2}')
	[[ -n $package ]] || die "apt knows no linux-image-cloud-amd64: set SODE_VM_KERNEL to a kernel"
	say "Unpacking the kernel of $package into $unpacked"
	cd "$work"
	logged "$SODE_CACHE/vm.log" apt-get download "$package"
	rm -rf "$unpacked.new"
	mkdir -p "$unpacked.new"
	dpkg-deb --extract ./*.deb "$unpacked.new"
	[[ -e $unpacked.new/lib ]] || ln -s usr/lib "$unpacked.new/lib"
	depmod --basedir "$unpacked.new" "$(ls "$unpacked.new/lib/modules")"
	mv "$unpacked.new" "$unpacked"
)

add_libraries_of() {
	{ ldd "$1" 2> /dev/null || true; } | { grep -o '/[^ ]*' || true; } |
		xargs --no-run-if-empty cp --dereference --parents --no-clobber -t "$root"
}

# add_program FILE PLACE
add_program() {
	install -D "$1" "$root/$2"
	add_libraries_of "$1"
}

# A kernel at ROOT/boot/vmlinuz-RELEASE has its modules under ROOT. Any other must have these built in.
add_modules() {
	local prefix release=${kernel##*/vmlinuz-}
	local from to=$root/lib/modules/$release
	prefix=$(dirname "$kernel")/..
	from=$prefix/lib/modules/$release
	[[ -d $from ]] || return 0
	mkdir -p "$to"
	cp "$from"/modules.{order,builtin,builtin.modinfo} "$to"
	modprobe --dirname "$prefix" --set-version "$release" --show-depends --all "$@" |
		awk '$1 == "insmod" { print $2 }' | sort --unique | xargs --no-run-if-empty cp -t "$to"
	depmod --basedir "$root" "$release"
}

add_disks_test() {
	local program
	add_modules nvme-tcp loop ext4 xfs
	for program in modprobe nvme mkfs.ext4 mkfs.xfs losetup lsblk addpart setpriv; do
		add_program "$(command -v "$program")" "bin/$program"
	done
	for program in bin/sode test/client/disks/witness; do
		add_program "$build/$program" "build/$program"
	done
	install -D "$here/disks.sh" "$root/build/test/disks"
	(cd "$checkout" && cp --parents -t "$root/checkout" examples/*.json docs/disks.md)
	ln -s /build "$root/checkout/build"
}

make_initramfs() {
	local program
	mkdir -p "$root/checkout" "$root/build"
	install "$here/init.sh" "$root/init"
	add_program "$(command -v busybox)" bin/busybox
	ln -s busybox "$root/bin/sh"
	for program in bin/sode_tgt test/client/unconfined_tgt "${@/#/test/}"; do
		if [[ $program == test/disks ]]; then
			add_disks_test
			continue
		fi
		[[ -x $build/$program ]] || die "there is no program $build/$program"
		add_program "$build/$program" "build/$program"
	done
	# Each of those carries the prover inside it.
	add_libraries_of "$build/obj/lib/program/sode_prover"
	# The eBPF programs, and the profiles.
	(cd "$build" && find bpf test -name '*.o' -exec cp --parents -t "$root/build" {} +)
	cp -r "$checkout/profiles" "$root/checkout"
	(cd "$root" && find . | cpio --quiet --create --format newc --owner 0:0) > "$work/initramfs"
}

[[ $(uname -m) == x86_64 ]] || die "the guest runs this machine's binaries, so it must be an x86-64"
if [[ -n ${SODE_VM_KERNEL:-} ]]; then
	kernel=$SODE_VM_KERNEL
	[[ -f $kernel ]] || die "SODE_VM_KERNEL: there is no file $kernel"
else
	fetch_kernel
	kernel=$(echo "$unpacked"/boot/vmlinuz-*)
fi
make_initramfs "$@"
say "Booting the guest"
timeout --foreground "$PATIENCE" qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 3G \
	-nodefaults -display none -serial stdio -no-reboot -kernel "$kernel" -initrd "$work/initramfs" \
	-append "console=ttyS0 quiet panic=-1 -- $*" < /dev/null | tee "$work/console"
grep -q '^test-vm: passed' "$work/console" || die "the tests failed in the guest"
