# SPDX-License-Identifier: BSD-3-Clause

BPF_OBJS := $(patsubst %.bpf.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c))
KV_OBJS := $(call objects,bpf)

all: $(BPF_OBJS)
