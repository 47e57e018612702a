# SPDX-License-Identifier: BSD-3-Clause
"""SODE: eBPF programs that run beside the data, on SPDK."""
