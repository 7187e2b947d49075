"""Decides what an output may replace, and handles its lock, its permissions and its receipt.

Code outside `fastnb.io` imports from here, not from the modules within.
"""

from fastnb.io._compression import split_compression
from fastnb.io._outputs.atomic import atomic_output
from fastnb.io._outputs.folders import Folder, folder_at
from fastnb.io._outputs.ledger import SUCCESS, Ledger, PartLedger
from fastnb.io._outputs.locks import hold_lock
from fastnb.io._outputs.paths import Location, check_output_path, replacement_error
from fastnb.io._outputs.receipts import Receipt, ShardEntry, hidden_path
from fastnb.io._outputs.results import STDOUT, OpenOutput, check_result_paths, input_paths, result_files
from fastnb.io._outputs.shard_files import ShardFiles

__all__ = [
    "STDOUT",
    "SUCCESS",
    "Folder",
    "Ledger",
    "Location",
    "OpenOutput",
    "PartLedger",
    "Receipt",
    "ShardEntry",
    "ShardFiles",
    "atomic_output",
    "check_output_path",
    "check_result_paths",
    "folder_at",
    "hidden_path",
    "hold_lock",
    "input_paths",
    "replacement_error",
    "result_files",
    "split_compression",
]
