#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Gets and builds the pinned SPDK in the cache, once, and prints its directory.
#
# Debian has no SPDK package, but the source package of ceph in unstable carries a whole tree.
set -euo pipefail
# shellcheck source=mk/common.sh
source "$(dirname "$0")/common.sh"

pinned_version=20.2.4+ds-2
pinned_sha256=190b4ca726717069b1d85b613aab99f9976a488129352a66a5ff41ada5d06730
version=${SODE_CEPH_VERSION:-$pinned_version}
options=(--disable-tests --disable-unit-tests --disable-examples --with-uring --with-vfio-user
	--without-vhost --without-virtio --without-nvme-cuse)
if [[ $(uname -m) == x86_64 ]]; then
	options+=(--target-arch=x86-64-v2)
fi

dir=$SODE_CACHE/spdk-$(echo "$version ${options[*]}" | sha256sum | cut -c 1-12)
tarball=$SODE_CACHE/downloads/ceph_${version%-*}.orig.tar.xz

# Uses a source list and state of its own, so the machine's apt configuration is untouched.
download() {
	local state=$SODE_CACHE/apt mirror=${SODE_DEBIAN_MIRROR:-} apt listed
	if [[ -z $mirror ]]; then
		# shellcheck disable=SC2016 # apt expands the field.
		mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	fi
	[[ -n $mirror ]] || die "apt knows no Debian mirror: run 'apt-get update'," \
		"set SODE_DEBIAN_MIRROR, or use ./configure --with-spdk=DIR"

	mkdir -p "$state/lists/partial" "$state/cache" "${tarball%/*}"
	echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" \
		> "$state/sources.list"
	apt=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache"
		-o "APT::Sandbox::User=$(id -un)")
	logged "$state/log" apt-get "${apt[@]}" --error-on=any update

	listed=$(apt-cache "${apt[@]}" showsrc --only-source ceph | sed -n 's/^Version: //p')
	grep -qxF "$version" <<< "$listed" \
		|| die "Debian unstable no longer lists ceph $version, which carries SPDK." \
			"Set SODE_CEPH_VERSION=${listed##*$'\n'} to use the version listed now," \
			"or use ./configure --with-spdk=DIR"
	(cd "${tarball%/*}" && logged "$state/log" \
		apt-get "${apt[@]}" source --download-only --tar-only "ceph=$version")
}

build() {
	rm -rf "$dir"
	mkdir -p "$dir"
	cd "$dir"
	logged build.log tar -xf "$tarball" --wildcards --strip-components=5 '*/src/nvmeof/gateway/spdk'
	# Ceph's fork registers this log component in its RBD module, which is not built.
	if [[ -f lib/nvmf/subsystem_rbd_resrv.c ]]; then
		echo 'SPDK_LOG_REGISTER_COMPONENT(reservation)' >> lib/nvmf/subsystem_rbd_resrv.c
	fi
	# Debian's Python is the one that has the modules that packages.sh installs.
	export PATH=/usr/bin:$PATH
	unset MAKEFLAGS MAKELEVEL DESTDIR PREFIX
	logged build.log ./configure "${options[@]}"
	logged build.log make -j "$(nproc)"
	touch .built
}

lock_cache spdk
if [[ ! -f $dir/.built ]]; then
	if [[ ! -f $tarball ]]; then
		say "Downloading SPDK, inside Debian's source package ceph $version (246 MB)"
		download
	fi
	if [[ $version == "$pinned_version" ]] && ! sha256sum --check --status <<< "$pinned_sha256  $tarball"; then
		die "$tarball has the wrong checksum: remove it and try again"
	fi
	say "Building SPDK in $dir (5 to 10 minutes, once)"
	(build)
fi
echo "$dir"
