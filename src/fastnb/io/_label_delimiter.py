"""Detects what separates the labels in a cell, once for all the files of a job."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

from fastnb.io._label_lists import delimiters_in, label_cells, parse_spelt_lists
from fastnb.io._readers.formats import read_source
from fastnb.io._request import Request
from fastnb.io._sources import Source


def with_one_label_delimiter(sources: Sequence[Source], request: Request) -> Request:
    """Return a request under which no file is split at a mark that another file shows to be part of a label.

    Each file is read as far as its first delimiter.
    """
    is_detected = request.multi_label and request.label_delimiter is None and len(request.label_columns) == 1
    if not is_detected or len(sources) < 2:
        return request
    has_delimiter = False
    for source in sources:
        choices = request.label_delimiter_choices
        if choices[1:] and source.size is not None and (mark := _first_delimiter(source, request)):
            has_delimiter = True
            request = replace(request, label_delimiter_choices=choices[: choices.index(mark) + 1])
    is_in_doubt = request.label_delimiter_choices[1:] and has_delimiter
    if is_in_doubt and any(source.size is None and not source.is_folder for source in sources):
        raise ValueError(
            "A stream cannot be read ahead to see if it separates labels as the files do. "
            "Name what separates them with `label_delimiter`."
        )
    return request


def _first_delimiter(source: Source, request: Request) -> str | None:
    """Return the first label delimiter that occurs in a source, or None if there is none."""
    quiet = replace(request, warn=lambda message: None, raw=False)
    runs = (records for records in read_source(source, quiet, lambda n_bytes: None) if len(records.numbers))
    # The job meets a damaged file again, and says where.
    with suppress(ValueError, OSError, EOFError, NotImplementedError), closing(runs):
        for records in runs:
            own = request.for_columns(records.columns)
            if own.more_labels or own.label_delimiter:
                break
            cells, spelt_lists, _ = parse_spelt_lists(label_cells(records, own).unique(), request)
            if found := delimiters_in(cells, request.label_delimiter_choices):
                return found[0]
            has_lists = records.label_lists is not None and records.label_lists[0].is_valid
            has_lists = has_lists or (spelt_lists is not None and not cells[0].is_valid)
            if has_lists and records.framing and records.framing.format != "csv":
                break  # the format has lists of its own
    return None
