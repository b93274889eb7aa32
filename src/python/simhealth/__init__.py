"""Contact health checks for physics simulators."""

from ._client import Client, QueryError

__all__ = ["Client", "QueryError"]
