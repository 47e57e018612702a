#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# run.sh BUILD TEST...: runs programs of BUILD/test in a QEMU guest, under software emulation. The
# guest is Debian's kernel and an initramfs, with no disk and no network but its own loopback.
set -euo pipefail
# shellcheck source=mk/common.sh
source "$(dirname "$0")/../../mk/common.sh"

# Seconds. It only turns a hang into a failure.
PATIENCE=1800

build=$(realpath "$1")
shift
kernel=${SODE_VM_KERNEL:-$SODE_CACHE/vm/vmlinuz}
work=$(mktemp -d)
root=$work/root
trap 'rm -rf "$work"' EXIT

# The package is unpacked, since installing it would change how this machine boots.
fetch_kernel() (
	lock_cache vm
	[[ ! -f $kernel ]] || return 0
	local package
	package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ {print $2}')
	[[ -n $package ]] || die "apt knows no linux-image-cloud-amd64: set SODE_VM_KERNEL to a kernel"
	say "Unpacking the kernel of $package into $kernel"
	cd "$work"
	logged "$SODE_CACHE/vm.log" apt-get download "$package"
	dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards --to-stdout './boot/vmlinuz-*' > vmlinuz
	install -D -m 644 vmlinuz "$kernel"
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

make_initramfs() {
	local program
	mkdir -p "$root/checkout" "$root/build"
	install "$(dirname "$0")/init.sh" "$root/init"
	add_program "$(command -v busybox)" bin/busybox
	ln -s busybox "$root/bin/sh"
	for program in bin/sode_tgt test/client/unconfined_tgt "${@/#/test/}"; do
		[[ -x $build/$program ]] || die "there is no program $build/$program"
		add_program "$build/$program" "build/$program"
	done
	# Each of those carries the prover inside it.
	add_libraries_of "$build/obj/lib/program/sode_prover"
	# The eBPF programs, and the profiles.
	(cd "$build" && find bpf test -name '*.o' -exec cp --parents -t "$root/build" {} +)
	cp -r "$(dirname "$0")/../../profiles" "$root/checkout"
	(cd "$root" && find . | cpio --quiet --create --format newc --owner 0:0) > "$work/initramfs"
}

[[ $(uname -m) == x86_64 ]] || die "the guest runs this machine's binaries, so it must be an x86-64"
if [[ -n ${SODE_VM_KERNEL:-} ]]; then
	[[ -f $kernel ]] || die "SODE_VM_KERNEL: there is no file $kernel"
else
	fetch_kernel
fi
make_initramfs "$@"
say "Booting the guest"
timeout --foreground "$PATIENCE" qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 3G \
	-nodefaults -display none -serial stdio -no-reboot -kernel "$kernel" -initrd "$work/initramfs" \
	-append "console=ttyS0 quiet panic=-1 -- $*" < /dev/null | tee "$work/console"
grep -q '^test-vm: passed' "$work/console" || die "the tests failed in the guest"
