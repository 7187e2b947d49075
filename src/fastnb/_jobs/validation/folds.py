"""Divides records into stratified folds that keep copies and groups together.

Groups that share a copy stay together too, if both are among the first 500,000 records. Where that would
chain most records together, the groups stay apart, and a text model learns no copy of a tested document.
"""

import warnings

import numpy as np

from fastnb._base.labels import Labels
from fastnb._jobs.validation.records import RecordFacts, hash_cells, hash_inputs, hash_labels, scramble_keys
from fastnb.io import Batch

MOST_TRACKED = 500_000  # records whose keys are held in memory. Later ones go by a hash
MOST_PLACED_SINGLY = 2000  # the largest units are placed one by one, and the others dealt in turn
LARGEST_UNIT = 0.5  # the share of the records that copies may chain into one unit


class FoldSplit:
    """Assigns each record to a fold. A unit, which is a group or the copies of a record, is never divided.

    Call `add` with every batch, then `settle`, and then `mark_training` and `mark_test`.
    """

    def __init__(
        self, facts: RecordFacts, n_folds: int, group: str | None, is_table: bool, seed: int
    ) -> None:
        self.n_splits, self._facts, self._group, self._is_table = n_folds, facts, group, is_table
        self._seed, self._n_records = np.uint64(seed % 2**64), 0
        self._tracked: list[np.ndarray] = []
        self._groups, self._folds = np.empty(0, np.uint64), np.empty(0, np.intp)
        self._shared: np.ndarray | None = None  # keys and groups, if copies are kept out of training instead

    def add(self, batch: Batch, labels: Labels) -> None:
        """Note the records of a batch."""
        groups = keys = hash_inputs(batch, self._is_table)
        if self._group is not None:
            named = hash_cells(batch.kept[self._group])
            groups = np.where(named == 0, keys, named)  # a record with no group is on its own
        self._facts.write(batch, np.column_stack([keys, groups]))
        if (room := MOST_TRACKED - self._n_records) > 0:
            self._tracked.append(np.stack([keys, groups, hash_labels(labels)])[:, :room])
        self._n_records += len(keys)

    def settle(self) -> dict[str, object]:
        """Choose the folds, and return what the report says of them."""
        keys, groups, strata = np.concatenate(self._tracked, axis=1)
        self._tracked.clear()
        self._groups, codes = np.unique(groups, return_inverse=True)
        units = np.arange(len(self._groups))
        if len(units) < self.n_splits and self._n_records <= MOST_TRACKED:
            kind = "distinct records" if self._group is None else f"groups in {self._group!r:.60}"
            advice = f"Pass `folds={len(units)}`." if len(units) > 1 else "Validation needs two or more."
            raise ValueError(
                f"{self.n_splits} folds need as many {kind}, and there are {len(units)}. {advice}"
            )
        if self._group is not None:
            units = self._join_groups(keys, groups, codes)
        order = scramble_keys(self._groups + self._seed)[np.unique(units, return_index=True)[1]]
        self._folds = _place_units(units[codes], strata, order, self.n_splits)[units]
        return {"folds": self.n_splits, "group": self._group}

    def mark_test(self, batch: Batch, fold: int) -> np.ndarray:
        """Return which records of a batch are tested in this fold."""
        return np.asarray(self._find_folds(self._facts.read(batch, np.uint64)[:, 1]) == fold)

    def mark_training(self, batch: Batch, fold: int) -> np.ndarray:
        """Return which records of a batch the model of this fold learns."""
        keys, groups = self._facts.read(batch, np.uint64).T
        is_learnt = np.asarray(self._find_folds(groups) != fold)
        if self._shared is not None:
            is_learnt &= ~np.isin(keys, self._shared[0, self._find_folds(self._shared[1]) == fold])
        return is_learnt

    def _find_folds(self, groups: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self._groups, groups).clip(max=len(self._groups) - 1)
        by_hash = (scramble_keys(groups + self._seed) % np.uint64(self.n_splits)).astype(np.intp)
        return np.where(self._groups[places] == groups, self._folds[places], by_hash)

    def _join_groups(self, keys: np.ndarray, groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Return each group's unit, in which groups that share a copy are one.

        A text as common as "thanks" would chain most groups together. Then they stay apart, and a model
        learns no copy of what it is tested on. Equal rows of a table, in so many groups, are no copies.
        """
        from scipy.sparse import coo_matrix
        from scipy.sparse.csgraph import connected_components

        if self._n_records > MOST_TRACKED:
            warnings.warn(
                f"Groups are kept whole, but copies in different groups are found only among the first "
                f"{MOST_TRACKED:,} records.",
                stacklevel=2,
            )
        order, n_groups = np.argsort(keys), len(self._groups)
        is_link = (np.diff(keys[order]) == 0) & (np.diff(codes[order]) != 0)
        first, second = order[:-1][is_link], order[1:][is_link]
        links = coo_matrix((np.ones(len(first), bool), (codes[first], codes[second])), (n_groups, n_groups))
        n_units, units = connected_components(links, directed=False)
        largest = max(LARGEST_UNIT * len(keys), np.bincount(codes).max())
        if n_units >= self.n_splits and np.bincount(units[codes]).max() <= largest:
            return np.asarray(units)
        if not self._is_table:
            self._shared = np.stack([keys, groups])[:, np.union1d(first, second)]
        return np.arange(n_groups)


def _place_units(units: np.ndarray, strata: np.ndarray, order: np.ndarray, n_folds: int) -> np.ndarray:
    """Return each unit's fold, given each record's unit and stratum, and a random key for each unit.

    A unit goes to the fold that has the fewest of its commonest stratum, and then the fewest records. So
    no fold stays empty.
    """
    sizes, (names, strata) = np.bincount(units), np.unique(strata, return_inverse=True)
    pairs, counts = np.unique(units.astype(np.int64) * len(names) + strata, return_counts=True)
    commonest = np.empty(len(sizes), np.int64)
    pairs = pairs[np.argsort(counts, kind="stable")]
    commonest[pairs // len(names)] = pairs % len(names)  # the last of a unit's is its commonest
    by_size, folds = np.lexsort((order, -sizes)), np.empty(len(sizes), np.intp)
    totals = np.zeros(n_folds, int)
    of_stratum: dict[int, np.ndarray] = {}
    for unit in by_size[:MOST_PLACED_SINGLY].tolist():
        own = of_stratum.setdefault(commonest[unit], np.zeros(n_folds, int))
        fold = folds[unit] = np.lexsort((totals, own))[0]
        own[fold] += sizes[unit]
        totals[fold] += sizes[unit]
    rest = by_size[MOST_PLACED_SINGLY:]
    folds[rest[np.argsort(commonest[rest], kind="stable")]] = np.arange(len(rest)) % n_folds
    return folds
