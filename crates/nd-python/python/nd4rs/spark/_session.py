"""Starting Spark."""

import os
import sys
import weakref
from collections.abc import Mapping

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from ._source import DataSets

_LOOPBACK = "127.0.0.1"
_registered: "weakref.WeakSet[SparkSession]" = weakref.WeakSet()


def session(master: str | None = None, config: Mapping[str, object] | None = None) -> SparkSession:
    """The running session or a new one, which knows the format "nd4j".

    Unless `master`, spark-submit or Spark's configuration names a cluster, Spark starts on this
    machine and listens only on loopback.
    """
    if not master and not config and (running := SparkSession.getActiveSession()):
        return registered(running)
    conf = SparkConf().setAll([(key, str(value)) for key, value in (config or {}).items()])
    if master:
        conf.setMaster(master)
    if not SparkContext._active_spark_context:
        if master and master.startswith("local"):
            # The processes of a local cluster have no other setting for this.
            os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
            os.environ.setdefault("SPARK_LOCAL_HOSTNAME", _LOOPBACK)
        # Only the JVM knows what spark-submit and spark-defaults.conf have said.
        SparkContext._ensure_initialized(conf=conf)
        conf = SparkConf().setAll(conf.getAll())
        if (conf.get("spark.master") or "local").startswith("local"):
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            conf.setIfMissing("spark.driver.host", _LOOPBACK)
            conf.setIfMissing("spark.driver.bindAddress", _LOOPBACK)
            conf.setIfMissing("spark.ui.enabled", "false")
    return registered(SparkSession.builder.config(conf=conf).getOrCreate())


def registered(spark: SparkSession) -> SparkSession:
    if spark not in _registered:
        spark.dataSource.register(DataSets)
        _registered.add(spark)
    return spark
