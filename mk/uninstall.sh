#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Removes what install.sh put under DESTDIR and PREFIX, whichever release that was.
set -euo pipefail
# shellcheck source=mk/prefix.sh
source "$(dirname "$0")/prefix.sh"

[[ -f $tree/$manifest ]] || die "'make install' has not installed SODE in $tree: it has no $manifest"
remove_files < "$tree/$manifest"
say "Removed SODE from $tree"
