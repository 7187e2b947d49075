"""Leaves out the records whose label an annotator turned down in Prodigy."""

from collections.abc import Iterator

import numpy as np

from fastnb.io._arrow import as_arrow, factorize
from fastnb.io._readers.json_records import ANSWER, DECLINED
from fastnb.io._request import Records, Request, find_named_columns


def drop_declined(runs: Iterator[Records], request: Request) -> Iterator[Records]:
    """Yield the records without those that were rejected or ignored, and then say how many those were."""
    # Where the answer is itself the label, "reject" is a class.
    declined = ("ignore",) if find_named_columns(request.label or "", ["answer"]) else DECLINED
    n_dropped = 0
    for records in runs:
        if ANSWER in records.columns:
            answers, codes = factorize(as_arrow(records.columns.pop(ANSWER)))
            good = np.flatnonzero(np.array([answer not in declined for answer in answers], bool)[codes])
            n_dropped += len(codes) - len(good)
            records = records.take(good)
        yield records
    if n_dropped:
        advice = " To learn accept against reject, pass `label='answer'`." * (declined == DECLINED)
        request.warn(f"Left out {n_dropped:,} records whose answer is {' or '.join(declined)}.{advice}")
