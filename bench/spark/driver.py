# SPDX-License-Identifier: BSD-3-Clause
"""Spark's side of `sode_bench spark`, which starts it. It answers orders on a socket.

The socket is its standard input. An order is a line of JSON, which names a method of Driver and has
its arguments. The reply is a line with the method's result, or with an "error".
"""

import contextlib
import json
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import sode.spark
from pyspark.sql import SparkSession

from bench.spark import cluster, processes, tpch

EXECUTOR_MIB = 4096
MOST_TASKS = 8
LEAST_PARTITION = 8 << 20


class Driver:
    def __init__(self, directory: Path, starting: Future[SparkSession], tasks: int) -> None:
        self.directory = directory
        self.starting = starting
        self.tasks = tasks
        # Whatever is not timed runs on all of them.
        self.cpus = sorted(os.sched_getaffinity(0))
        self.answers: dict[tuple[int, float], tpch.Answer] = {}

    def generate(self, scale: float, queries: list[int]) -> dict[str, int]:
        """Makes the tables of those queries."""
        files = self._files(scale, queries)
        missing = [table for table, file in files.items() if not file.exists()]
        if missing:
            tpch.generate(self._local(scale), scale, missing)
        return {"bytes": sum(file.stat().st_size for file in files.values())}

    def put(self, scale: float, queries: list[int], targets: list[str]) -> None:
        """Spreads them over the targets' volumes."""
        for file in self._files(scale, queries).values():
            sode.spark.put_table(file, str(self._remote(scale, targets) / file.name), targets)

    def copy(self, scale: float, directory: str) -> dict[str, str]:
        """Copies lineitem to a file system."""
        source = self._local(scale) / tpch.file_name("lineitem")
        return {"path": str(shutil.copy(source, directory))}

    def warm_up(self, scale: float, query: int, **way: Any) -> None:
        self._name_tables(scale, query, **way)
        tpch.QUERIES[query].run(self.starting.result(), scale)

    def run(self, scale: float, query: int, cpus: list[int], **way: Any) -> dict[str, float]:
        """Times a query, and checks its answer against that of Spark's own reader."""
        spark, chosen = self.starting.result(), tpch.QUERIES[query]
        if way["targets"] and (query, scale) not in self.answers:
            self._name_tables(scale, query, [], {})
            self.answers[query, scale] = chosen.run(spark, scale)
        self._name_tables(scale, query, **way)

        processes.wait_for_optimisers()
        processes.forget_peaks()
        processes.confine(cpus)
        start = time.perf_counter()
        answer = chosen.run(spark, scale)
        seconds = time.perf_counter() - start
        processes.confine(self.cpus)

        right = self.answers.setdefault((query, scale), answer)
        if answer != right:
            extra, missing = list(answer - right)[:1], list(right - answer)[:1]
            raise ValueError(f"wrong answer: it has {extra}, where Spark's reader has {missing}")
        return {"seconds": seconds, **processes.peaks()}

    def _name_tables(
        self,
        scale: float,
        query: int,
        targets: list[str],
        options: dict[str, str],
        directory: str | None = None,
    ) -> None:
        """With no targets, Spark's own reader reads them.

        With `directory`, SODE reads the copy of lineitem there, and that reader the other tables.
        """
        spark = self.starting.result()
        for table, columns in tpch.QUERIES[query].columns().items():
            # One wave of equal tasks, so that no CPU idles at the end.
            size = (self._local(scale) / tpch.file_name(table)).stat().st_size
            share = max(size // self.tasks, LEAST_PARTITION) + (1 << 20)
            options |= {"targets": ",".join(targets), "partitionBytes": str(share)}
            if not targets or (directory and table != "lineitem"):
                frame = tpch.read_with_spark(spark, self._local(scale), table)
            elif directory:
                place = Path(directory)
                frame = tpch.read_with_sode(spark, place, table, columns, local="true", **options)
            else:
                place = self._remote(scale, targets)
                frame = tpch.read_with_sode(spark, place, table, columns, **options)
            frame.createOrReplaceTempView(table)

    def _local(self, scale: float) -> Path:
        return self.directory / f"tables-{scale}"

    def _remote(self, scale: float, targets: list[str]) -> Path:
        return Path(f"{scale}-over-{len(targets)}")

    def _files(self, scale: float, queries: list[int]) -> dict[str, Path]:
        tables = {table for query in queries for table in tpch.QUERIES[query].columns()}
        return {table: self._local(scale) / tpch.file_name(table) for table in tables}


def serve(driver: Driver, link: socket.socket) -> None:
    for line in link.makefile(encoding="utf-8"):
        arguments, start = json.loads(line), time.perf_counter()
        try:
            reply = getattr(driver, arguments.pop("order"))(**arguments) or {}
        except Exception as error:
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {str(error).strip()}"}
        print(f"{line.strip()} took {time.perf_counter() - start:.1f} s", file=sys.stderr)
        link.sendall(f"{json.dumps(reply)}\n".encode())


def settings(tasks: int) -> dict[str, str]:
    """Every JVM compiles the same code anew, on CPUs that the queries need. So there is one
    executor, and the driver, which handles no rows, has only the quick compiler."""
    return {
        "spark.master": f"local-cluster[1,{tasks},{EXECUTOR_MIB}]",
        "spark.sql.shuffle.partitions": str(tasks),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn128m",
        "spark.executor.extraJavaOptions": "-XX:+UseParallelGC -Xmn384m",
    }


def main(verbose: bool) -> None:
    # The tables are large, so they are removed then too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not verbose:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    tasks = min(len(os.sched_getaffinity(0)), MOST_TASKS)
    with contextlib.ExitStack() as cleanup:
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sode-spark-")))
        # Spark starts while the first tables are made.
        with ThreadPoolExecutor(1) as pool:
            session = cluster.session(directory, 1, EXECUTOR_MIB, **settings(tasks))
            starting = pool.submit(cleanup.enter_context, session)
            serve(Driver(directory, starting, tasks), socket.socket(fileno=sys.stdin.fileno()))


if __name__ == "__main__":
    main("--verbose" in sys.argv)
