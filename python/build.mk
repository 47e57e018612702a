# SPDX-License-Identifier: BSD-3-Clause
# The Python package's native parts, which lie in a wheel as they do in BUILD.

PYTHON_BINARIES := lib/libsode.so.0 bin/sode_tgt libexec/sode_launch

.PHONY: python python-bundle
python: $(PYTHON_BINARIES:%=$(BUILD)/%) $(BPF_OBJS)

# For setup.py: make python-bundle BUNDLE=DIR
python-bundle: python $(BUILD)/licences
	$(Q)$(foreach file,$(PYTHON_BINARIES), \
		install -D --strip $(BUILD)/$(file) '$(BUNDLE)/$(file)' &&) true
	$(Q)install -D -m 644 -t '$(BUNDLE)/bpf' $(BPF_OBJS)
	$(Q)install -D -m 644 -t '$(BUNDLE)/include/sode' include/sode/bpf*.h
	$(Q)cp -r $(BUILD)/licences '$(BUNDLE)'
