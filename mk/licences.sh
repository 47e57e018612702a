#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# licences.sh DIR SPDK_DIR: gathers in DIR the licence files of all that is linked in statically.
set -euo pipefail
# shellcheck source=mk/common.sh
source "$(dirname "$0")/common.sh"

out=$1 spdk=$2
crate=$(dirname "$0")/../lib/program/prover
locked=("--manifest-path=$crate/Cargo.toml" --locked)
cached=$SODE_CACHE/licences-$(cat "$crate"/Cargo.* "$0" | sha256sum | cut -c 1-12)
unset MAKEFLAGS MFLAGS

# copy DIR FILE...: those of the files that exist.
copy() {
	local file
	for file in "${@:2}"; do
		[[ ! -f $file ]] || install -D -m 644 -t "$1" -- "$file"
	done
}

# uBPF, and the crates that the prover links, PREVAIL among them.
gather_crates() {
	local log=$SODE_CACHE/licences.log work=$cached.new linked name
	rm -rf "$work" "$log"
	logged "$log" cargo vendor "${locked[@]}" --respect-source-config --versioned-dirs "$work/source"
	linked=$(cargo tree "${locked[@]}" --quiet --edges normal,no-proc-macro --prefix none \
		| sed -E '1d; s/ v(\S+).*/-\1/' | sort -u)
	for name in $linked; do
		copy "$work/$name" "$work/source/$name"/{LICEN[CS]E,COPYING,NOTICE}*
		[[ -d $work/$name ]] || die "the crate $name has no licence file in $work/source"
	done
	install -D -m 644 -t "$work/ubpf" "$work"/source/libubpf-sys-*/ubpf/LICENSE*
	rm -rf "$work/source"
	mv -T "$work" "$cached"
}

lock_cache licences
[[ -d $cached ]] || gather_crates
rm -rf "$out"
cp -r "$cached" "$out"
# rustup's toolchain, or Debian's.
copy "$out/rust" "$(rustc --print sysroot)"/share/doc/{rust/COPYRIGHT-library.html,libstd-rust*-dev/copyright}
# An installation of SPDK has none of these.
copy "$out/spdk" "$spdk"/{LICENSE,licenses/*}
copy "$out/dpdk" "$spdk"/dpdk/license/{README,exceptions.txt,bsd-*,isc.txt,mit.txt}
for part in isa-l isa-l-crypto libvfio-user; do
	copy "$out/$part" "$spdk/$part/LICENSE"
done
