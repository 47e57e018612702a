# SPDX-License-Identifier: BSD-3-Clause

# Adds what is new to the baselines. It takes nothing out of them.
.PHONY: baselines
baselines: all
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh test
	$(Q)$(call pytest,SODE_RECORD=1) --quiet test/baselines
