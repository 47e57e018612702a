# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# What installing and uninstalling share: the tree at DESTDIR and PREFIX, and its list of files.
# shellcheck source=mk/common.sh
source "$(dirname "$0")/common.sh"

[[ $PREFIX == /* ]] || die "PREFIX must be an absolute path, not '$PREFIX'"
tree=${DESTDIR:-}$PREFIX
# shellcheck disable=SC2034 # The scripts use it.
manifest=share/sode/manifest

# Removes the files that standard input names, a line each, and our directories that this empties.
remove_files() (
	cd -- "$tree" || exit
	xargs --delimiter='\n' --no-run-if-empty rm -f --
	for dir in {include,lib,lib/cmake,share,share/doc}/sode; do
		[[ -d $dir ]] || continue
		find "$dir" -name __pycache__ -prune -exec rm -r {} +
		find "$dir" -type d -empty -delete
	done
)
