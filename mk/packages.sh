#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# packages.sh GROUP...: installs the missing Debian packages of the groups build, spdk, llvm,
# ccache, test, fuzz, stores, paper, venv, vm, deb and lint.
set -euo pipefail
# shellcheck source=mk/common.sh
source "$(dirname "$0")/common.sh"

# PREVAIL's crate is built with this Rust or a later one.
rust_is_recent() {
	local version
	version=$(cargo --version 2> /dev/null | cut -d ' ' -f 2) || return 1
	printf '1.95\n%s\n' "$version" | sort --version-sort --check=quiet
}

packages=()
for group in "$@"; do
	case $group in
		build)
			packages+=(build-essential ca-certificates cmake pkg-config clang-19
				libelf-dev libssl-dev liburing-dev libnuma-dev libaio-dev uuid-dev
				libjson-c-dev liblz4-dev libcmocka-dev libpfm4-dev python3
				librocksdb-dev libwiredtiger-dev libbpf-dev libevent-dev)
			rust_is_recent || packages+=(rustc-web cargo-web)
			;;
		spdk)
			packages+=(meson ninja-build nasm autoconf automake libtool help2man patchelf xz-utils
				libncurses-dev python3-pyelftools python3-jinja2 python3-tabulate
				debian-archive-keyring)
			;;
		llvm) packages+=(llvm-19-dev) ;;
		ccache) packages+=(ccache) ;;
		test)
			packages+=(python3-pytest python3-pytest-xdist python3-matplotlib gdb
				rocksdb-tools wiredtiger e2fsprogs xfsprogs mount python3-prometheus-client)
			packages+=(python3-markdown-it jq)
			packages+=(debhelper git man-db systemd)
			command -v javac > /dev/null || packages+=(default-jdk-headless)
			command -v mvn > /dev/null || packages+=(maven)
			;;
		venv) packages+=(python3-venv) ;;
		deb) packages+=(debhelper) ;;
		fuzz) packages+=(libclang-rt-19-dev) ;;
		stores) packages+=(ninja-build python3-venv) ;;
		paper) packages+=(python3-matplotlib) ;;
		vm)
			packages+=(qemu-system-x86 cpio kmod nvme-cli e2fsprogs xfsprogs mount)
			command -v busybox > /dev/null || packages+=(busybox)
			;;
		lint)
			packages+=(clang-format-19 clang-tidy-19 libclang-rt-19-dev shellcheck python3-venv git)
			cargo clippy --version &> /dev/null || packages+=(rust-web-clippy rustfmt-web)
			;;
		*) die "no package group is called '$group'" ;;
	esac
done

if ! command -v dpkg-query > /dev/null; then
	say "This is not Debian, so make sure that you have the equivalents of: ${packages[*]}"
	exit 0
fi

missing=()
for package in "${packages[@]}"; do
	if [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2> /dev/null) != installed ]]; then
		missing+=("$package")
	fi
done
((${#missing[@]} > 0)) || exit 0

say "Installing Debian packages: ${missing[*]}"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
if ((EUID != 0)); then
	sudo --validate || die "that needs root. As root, run: apt-get install ${missing[*]}"
	apt=(sudo "${apt[@]}")
fi
lock_cache packages
logged "$SODE_CACHE/packages.log" "${apt[@]}" update
logged "$SODE_CACHE/packages.log" "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
