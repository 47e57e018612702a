# SPDX-License-Identifier: BSD-3-Clause
"""Adds the format `sode` to a session."""

from importlib import resources
from pathlib import Path
from typing import Any

from pyspark import SparkFiles
from pyspark.sql import SparkSession

from sode.spark._source import Source


def _add_provider(jvm: Any) -> None:
    """Compiles DefaultSource.java with the compiler that Spark has, for the driver's class path."""
    loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()
    if loader.getResource("sode/DefaultSource.class"):
        return
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    compiler.setParentClassLoader(loader)
    compiler.cook((resources.files("sode.spark") / "DefaultSource.java").read_text("utf-8"))
    classes = Path(SparkFiles.getRootDirectory(), "sode-classes")
    (classes / "sode").mkdir(parents=True, exist_ok=True)
    for name, code in compiler.getBytecodes().items():
        (classes / f"{name.replace('.', '/')}.class").write_bytes(code)
    loader.addURL(jvm.java.io.File(str(classes)).toURI().toURL())


def register(spark: SparkSession) -> None:
    """Adds the format `sode` to a session, and lets Spark push filters to Python sources."""
    if not isinstance(spark, SparkSession):
        raise TypeError("the sode source needs a classic SparkSession, and not Spark Connect's")
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    spark.dataSource.register(Source)
    _add_provider(spark._jvm)
