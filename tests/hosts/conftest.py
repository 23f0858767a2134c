"""The hosts that several test files share."""

import os
import sys
from pathlib import Path

import pytest


@pytest.fixture
def jupyter(monkeypatch, tmp_path):
    """An environment in which a Jupyter kernel runs this interpreter, and reports to nobody."""
    monkeypatch.setenv("HOME", str(tmp_path))  # No kernel or setting of the user's is found.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PLOOMBER_STATS_ENABLED", "false")
    monkeypatch.setenv("PLOOMBER_VERSION_CHECK_DISABLED", "true")
    monkeypatch.setenv("PYTHONWARNINGS", "ignore:PySpark")  # JupySQL imports it if it is there.


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Local Spark on two cores, with workers that run this interpreter."""
    sql = pytest.importorskip("pyspark.sql")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.memory": "2g",  # Parsing hundreds of attributes nearly fills the default.
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
