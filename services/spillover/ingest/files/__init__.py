"""Messages from files: one reader a format, and one set of rules for what their columns mean."""

from spillover.ingest.files.merging import read_files, read_messages
from spillover.ingest.files.messages import Reading
from spillover.ingest.files.paths import expand
from spillover.ingest.files.table import Table, read_table, table_batches

__all__ = ["Reading", "Table", "expand", "read_files", "read_messages", "read_table", "table_batches"]
