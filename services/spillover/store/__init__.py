"""The database: tables, queries and migrations. Every write is one transaction, and safe to repeat."""

from spillover.store.database import Store

__all__ = ["Store"]
