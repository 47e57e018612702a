# SPDX-License-Identifier: BSD-3-Clause
"""A Spark SQL data source for delimited tables on SODE targets. See docs/spark.md."""

from sode.spark._format import register
from sode.spark._loading import put_table

__all__ = ["put_table", "register"]
