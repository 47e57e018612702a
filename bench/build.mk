# SPDX-License-Identifier: BSD-3-Clause

include bench/scan/native/build.mk

BENCH_OBJS := $(foreach dir,bench $(addprefix bench/,kv dispatch workload sim stores paper neighbours scan zcsd \
	files files/lambda spark), \
	$(call objects,$(dir)) $(call cxx_objects,$(dir))) $(SCAN_NATIVE_OBJS)
# The plug-ins' shared libraries would bring a second libsode.
PLUGIN_OBJS := $(ROCKSDB_OBJS) $(WIREDTIGER_OBJS) $(STORE_OBJS)
PLUGIN_LIBS := $(ROCKSDB_LIBS) $(WIREDTIGER_LIBS) -lstdc++ \
	-Xlinker --export-dynamic-symbol=sode_wiredtiger_init
# The simulator runs the target's own placement and modelled clock.
SIMULATED_OBJS := $(MODEL_OBJS) \
	$(addprefix $(BUILD)/obj/lib/sode_bdev/,dispatch.o emulator.o timeline.o)
SHARED_FILES := $(addprefix $(BUILD)/share/,$(wildcard profiles/*.json) bench/paper/plot.py \
	bench/files/plot_lambda.py)

# A client that sends commands as it is given them, and the bad neighbour that is built on it.
RAW_OBJS := $(addprefix $(BUILD)/obj/bench/,neighbours/raw.o plain.o report.o stats.o)
HOG := $(BUILD)/bench/sode_hog

$(HOG): $(call objects,bench/neighbours/hog) $(RAW_OBJS) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS) -ljson-c -lm)

# One database of `sode_bench files`, in a process whose memory can be bounded.
ROCKSDB_WORKER := $(BUILD)/bench/sode_rocksdb_worker

$(ROCKSDB_WORKER): $(call objects,bench/files/rocksdb_worker) $(ROCKSDB_OBJS) $(STORE_OBJS) \
		$(addprefix $(BUILD)/obj/bench/stores/,db.o records.o rocksdb.o ycsb.o) $(LIBSODE_A)
	$(call link,$(LIBSODE_LIBS) $(ROCKSDB_LIBS) -lstdc++ -lm)

# Spark's side of `sode_bench spark`, which runs from the checkout.
SPARK_DRIVER := $(BUILD)/bench/spark_driver

$(SPARK_DRIVER): | $(LIBSODE_SO)
	$(call step,LINK)
	$(Q)ln -sf $(abspath bench/spark/driver.sh) $@

$(SHARED_FILES): $(BUILD)/share/%: %
	$(call step,COPY)
	$(Q)cp $< $@

# It runs the sode_tgt beside it, and loads its programs from ../bpf and its profiles from ../share.
$(BUILD)/bin/sode_bench: $(BENCH_OBJS) $(SIMULATED_OBJS) $(KV_OBJS) $(LAUNCH_OBJS) \
		$(PLUGIN_OBJS) $(JSON_OBJS) $(LIBSODE_A) \
		| $(BUILD)/bin/sode_tgt $(BPF_OBJS) $(SHARED_FILES) $(BUILD)/bench/dispatch/heavy_get.o \
		$(HOG) $(ROCKSDB_WORKER) $(SPARK_DRIVER) $(BUILD)/examples/list_sum.o
	$(call link,$(EXTENSION_EXPORTS) $(LIBSODE_LIBS) $(LAUNCH_LIBS) $(PLUGIN_LIBS) -ljson-c -lm)

all: $(BUILD)/bin/sode_bench

.PHONY: paper
paper: all
	$(Q)[ $(CONFIG_INSTALL) = n ] || mk/packages.sh paper
	$(Q)$(BUILD)/bin/sode_bench paper --out $(BUILD)/paper
