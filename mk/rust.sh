#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Builds what comes from crates, once, in the cache.
#
#   rust.sh prover FILE   copies the prover's executable to FILE
#   rust.sh ubpf DIR      copies uBPF's object and headers into DIR
#   rust.sh lint|format   checks or formats the prover's source
set -euo pipefail
# shellcheck source=mk/common.sh
source "$(dirname "$0")/common.sh"

crate=$(readlink -f "$(dirname "$0")/../lib/program/prover")
manifest=--manifest-path=$crate/Cargo.toml
export CARGO_TARGET_DIR=$SODE_CACHE/cargo
unset MAKEFLAGS MAKELEVEL

digest() {
	cat "$@" | sha256sum | cut -c 1-12
}

# Checkouts share the target directory, where cargo would tell their sources apart by mtime alone.
forget_prover() {
	logged "$log" cargo clean "$manifest" --locked --package sode-prover "$@"
}

prover() {
	local built
	built=$SODE_CACHE/prover/$(digest "$crate"/Cargo.* "$crate"/src/*.rs)
	if [[ ! -f $built ]]; then
		say "Building the prover (the first time, PREVAIL takes 2 to 4 minutes)"
		forget_prover --release
		logged "$log" cargo build "$manifest" --locked --release
		install -D "$CARGO_TARGET_DIR/release/sode-prover" "$built.new"
		mv "$built.new" "$built"
	fi
	cp "$built" "$1"
}

ubpf() {
	local dir source
	dir=$SODE_CACHE/ubpf-$(grep -A 3 '^name = "libubpf-sys"' "$crate/Cargo.lock" | digest - "$0")
	source=$dir/crates/libubpf-sys/ubpf
	if [[ ! -f $dir/.built ]]; then
		say "Building uBPF in $dir"
		rm -rf "$dir"
		logged "$log" cargo vendor "$manifest" --locked --respect-source-config "$dir/crates"
		logged "$log" cmake -S "$source" -B "$dir/build" -DCMAKE_BUILD_TYPE=Release \
			-DCMAKE_POSITION_INDEPENDENT_CODE=ON -DUBPF_SKIP_EXTERNAL=1 -DUBPF_INSTALL_GIT_HOOKS=OFF
		logged "$log" cmake --build "$dir/build" --target ubpf --parallel "$(nproc)"
		ld -r --whole-archive "$dir/build/lib/libubpf.a" -o "$dir/ubpf.o"
		cp "$source/vm/inc/ubpf.h" "$dir/build/vm/ubpf_config.h" "$dir"
		rm -rf "$dir/crates" "$dir/build"
		touch "$dir/.built"
	fi
	cp "$dir"/ubpf{.o,.h,_config.h} "$1"
}

lint() {
	local passed
	passed=$SODE_CACHE/prover/$(cargo clippy --version | digest - "$crate"/Cargo.* "$crate"/src/*.rs).linted
	if [[ ! -f $passed ]]; then
		say "Checking the prover with rustfmt and clippy"
		cargo fmt "$manifest" --check
		forget_prover
		logged "$log" cargo clippy "$manifest" --locked -- -D warnings
		install -D /dev/null "$passed"
	fi
}

command -v cargo > /dev/null || die "cargo is missing: ./configure installs it"
lock_cache "rust-${1:-}"
log=$SODE_CACHE/rust-${1:-}.log
: > "$log"
case ${1:-} in
	prover | ubpf) "$1" "$2" ;;
	lint) lint ;;
	format) cargo fmt "$manifest" ;;
	*) die "usage: rust.sh prover FILE | ubpf DIR | lint | format" ;;
esac
