"""Tables of terms and their layers, against dictionaries."""

from random import Random

import numpy as np
import pytest

from fastnb._models.nbsvm import statistics, table
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from tests.nbsvm.reference import LARGEST, make_table, table_rows

N_CLASSES = 6
# These differ only in their length, or in one byte on either side of the 16 that are hashed at once.
TERMS = ["", "é天🙂", *(f"{'x' * n}{end}" for n in range(36) for end in ("\0", "\0\0", "a", "by"))]
every_seed = pytest.mark.parametrize("seed", range(6))


@pytest.fixture(autouse=True)
def small_stretches(monkeypatch):
    monkeypatch.setattr(table, "TERMS_AT_ONCE", 40)


def random_rows(rng, n_terms=None, numbers=(1, 2, 3, 9, 2**30, LARGEST - 1)):
    def cell():
        return rng.choice(numbers), rng.choice(numbers), rng.choice(numbers) * rng.choice([-1, 0, 1])

    def row():
        return {label: cell() for label in rng.sample(range(N_CLASSES), rng.randint(0, N_CLASSES))}

    terms = rng.sample(TERMS, rng.choice([0, 1, 30, 120]) if n_terms is None else n_terms)
    return {term: (rng.choice(numbers), row()) for term in terms}


def add_rows(left, right, sign, full_from):
    total = {}
    for term in left | right if sign > 0 else left:
        (count, own), (other_count, other) = left.get(term, (0, {})), right.get(term, (0, {}))
        count = min(max(count + sign * other_count, 0), LARGEST - 1)
        row = {}
        for label in range(N_CLASSES) if count >= full_from else own | other:
            first, second = np.array([own.get(label, (0, 0, 0)), other.get(label, (0, 0, 0))], np.int64)
            documents, mass, weight = (first + second * [sign, sign, 1]).clip([0, 0, -LARGEST], LARGEST)
            row[label] = documents, mass if documents else 0, weight
        total[term] = count, row
    return total


@pytest.mark.parametrize("full_from", [4, LARGEST])
@pytest.mark.parametrize("sign", [1, -1])
def test_sums_match_the_reference(sign, full_from):
    rng, options = Random(0), {"full_from": full_from, "n_classes": N_CLASSES, "n_jobs": 2}
    for sizes in (0, 0), (0, 30), (30, 0), (1, 120), (100, 80):
        left, right = (random_rows(rng, size) for size in sizes)
        tables, expected = (make_table(left), make_table(right)), add_rows(left, right, sign, full_from)
        assert table_rows(tables[0].add(tables[1], sign, **options)) == expected
        chosen = tables[0].add(tables[1], sign, choose=lambda _, counts: counts > 2, **options)
        assert table_rows(chosen) == {term: row for term, row in expected.items() if row[0] > 2}
        assert list(map(table_rows, tables)) == [left, right]


@every_seed
def test_newer_rows_replace_older_ones(seed):
    rng = Random(seed)
    older, newer = random_rows(rng), random_rows(rng)
    assert table_rows(make_table(older).replace_rows(make_table(newer), 2)) == older | newer


@every_seed
def test_rows_are_taken_in_the_order_given(seed):
    rng = Random(seed)
    rows = random_rows(rng)
    items, order = list(rows.items()), rng.sample(range(len(rows)), len(rows) * 2 // 3)
    taken = make_table(rows).take(np.array(order, np.int64), 2)
    assert list(table_rows(taken).items()) == [items[place] for place in order]
    assert list(table_rows(make_table(rows).sort_terms()).items()) == sorted(items)


def test_classes_are_renumbered_and_dropped():
    rows, places = random_rows(Random(0), 50), [0, -1, 2, 3, -1, 9]
    expected = {
        term: (count, {places[label]: cell for label, cell in row.items() if places[label] >= 0})
        for term, (count, row) in rows.items()
    }
    assert table_rows(make_table(rows).renumber_classes(np.array(places))) == expected


@every_seed
def test_layers_act_as_one_table(seed, monkeypatch):
    monkeypatch.setattr(statistics, "SMALLEST_LAYER", 1)
    rng, sizes = Random(seed), np.ones(N_CLASSES, np.int64)
    rows, depths, history = random_rows(rng, 120), set(), []
    stack = NbsvmStatistics(np.arange(N_CLASSES), 1.0 * sizes, sizes, N_CLASSES, 1.0, (make_table(rows),))
    for _ in range(25):
        changes = random_rows(rng, rng.choice([1, 1, 2, 8]))
        changes |= {term: (0, {}) for term in changes if rng.random() < 0.3}  # which are forgotten
        after = make_table(changes)
        before = stack.find_rows(after.keys)
        found = {term: row for term, row in table_rows(before).items() if row[0]}
        assert found == {term: rows[term] for term in changes if term in rows}
        stack = stack.replace_rows(before, after)
        rows = {term: row for term, row in (rows | changes).items() if row[0]}
        depths.add(len(stack.layers))
        history.append((stack, rows))
    assert max(depths) >= 3
    for stack, rows in history[::4]:
        assert table_rows(stack.table) == rows
        totals = [
            np.sum([row.get(c, (0, 0, 0)) for _, row in rows.values()], axis=0) for c in range(N_CLASSES)
        ]
        assert stack.totals.n_terms == len(rows)
        assert np.array_equal(stack.totals[1:], np.transpose(totals)[:2])
