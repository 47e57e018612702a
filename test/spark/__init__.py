# SPDX-License-Identifier: BSD-3-Clause
"""A package, so that Spark's cluster can stop once its tests have run."""
