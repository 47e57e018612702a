# SPDX-License-Identifier: BSD-3-Clause
"""A Spark cluster on loopback, with executors in processes of their own. The tests use it too."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pyspark
import sode.spark
from pyspark.sql import SparkSession


def _private_home(directory: Path) -> Path:
    """Workers keep their executors' logs in SPARK_HOME/work.

    It lacks python/lib, whose zipped PySpark each Python worker would have to compile.
    """
    home = directory / "home"
    home.mkdir()
    for part in ("bin", "jars"):
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    return home


@contextlib.contextmanager
def session(
    directory: Path, executors: int = 2, memory_mib: int = 1024, **settings: str
) -> Iterator[SparkSession]:
    """Each executor runs one task at a time. Spark keeps its files in `directory`."""
    os.environ.update(
        SPARK_HOME=str(_private_home(directory)),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_DIRS=str(directory),
        PYSPARK_PYTHON=sys.executable,
    )
    defaults = {
        "spark.master": f"local-cluster[{executors},1,{memory_mib}]",
        "spark.driver.host": "127.0.0.1",
        "spark.executor.memory": f"{memory_mib}m",
        "spark.sql.shuffle.partitions": str(executors),
        "spark.sql.warehouse.dir": str(directory / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.config(map={**defaults, **settings}).getOrCreate() as spark:
        sode.spark.register(spark)
        yield spark
