"""Re-exports the writer of reports."""

from fastnb.io._writers import Row, write_report

__all__ = ["Row", "write_report"]
