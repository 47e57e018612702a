# SPDX-License-Identifier: BSD-3-Clause
# What the store plug-ins share. It uses only libsode's public calls.

STORE_OBJS := $(call objects,lib/store)
SODE_CPPFLAGS += -DPROGRAM_DIR='"$(BUILD)/bpf"'
SODE_CXXFLAGS += -DPROGRAM_DIR='"$(BUILD)/bpf"'

# For a rule whose last prerequisite is the symbol map.
plug_in_flags = -shared -Xlinker -soname=$(@F) -z nodelete \
	-Xlinker --version-script=$(lastword $^) -lsode
# $(call prefix_libs,PREFIX) finds a store there, if it is not empty.
prefix_libs = $(if $(1),-L$(1)/lib -Xlinker -rpath=$(1)/lib)
