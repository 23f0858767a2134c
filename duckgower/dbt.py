"""A dbt-duckdb plugin. List `module: duckgower.dbt` under `plugins` in profiles.yml."""

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin

from duckgower.host.register import register


class Plugin(BasePlugin):  # type: ignore[misc]
    """Makes the gower.* functions available to every model and test."""

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        register(conn)
