"""The kernels that read, check and copy blocks of bytes agree with plain Python."""

import csv
import io
from itertools import pairwise, product
from random import Random

import numpy as np
import pytest

from fastnb._native.text.blocks import are_cells_utf8, join_spans, read_after
from fastnb._native.text.csv_rows import pick_cells, scan_rows
from fastnb.io._compression import CompressedFile, extend_checksum

EDGE_BYTES = bytes.fromhex("00 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 e1 ed ef f0 f1 f4 f5 ff")


def are_utf8(cells):
    offsets = np.cumsum([0, *map(len, cells)], dtype=np.int32)
    return are_cells_utf8(np.frombuffer(b"".join(cells), np.uint8), offsets)


def decodes(cell):
    return cell.decode(errors="ignore").encode() == cell


def picked_cells(block, quoting, width, places):
    rows = scan_rows(block, ord(","), quoting, False, True, 0, len(block))
    return [
        [text[start:end].tobytes().decode() for start, end in pairwise(offsets)]
        for offsets, text in pick_cells(block, ord(","), quoting, False, rows, width, places)
    ]


def test_utf8_is_judged_as_python_judges_it():
    for *start, rest in product(
        EDGE_BYTES, EDGE_BYTES, [b"", b"\x80", b"a", b"\xbf\x80", b"\x80a", b"a\x80"]
    ):
        assert are_utf8([cell := bytes(start) + rest]) == decodes(cell), cell


def test_a_bad_byte_or_a_cut_character_is_found_anywhere():
    for place in range(200):
        before, after = b"a" * place, b"b" * (200 - place)
        assert are_utf8([before + "é’😀".encode() + after, b""])
        assert not are_utf8([before + b"\x80" + after])
        assert not are_utf8([before + b"\xc3", b"", b"\xa9" + after])


@pytest.mark.parametrize("offsets", [[], [-1, 2], [0, 4], [0, 9, 3], [0, 2, 1, 3], [0, -5, 3]])
def test_offsets_outside_the_text_are_not_valid(offsets):
    assert not are_cells_utf8(np.frombuffer(b"abc", np.uint8), np.array(offsets, np.int32))


@pytest.mark.parametrize("size", [0, 2, 5, 9])
def test_read_after(size):
    assert read_after(io.BufferedReader(io.BytesIO(b"hello")), b"oh ", size) == b"oh " + b"hello"[:size]


def test_join_spans():
    rng = np.random.default_rng(0)
    text = rng.integers(0, 256, 50, np.uint8)
    starts, ends = np.sort(rng.integers(0, 51, (2, 200)), axis=0)
    expected = np.concatenate([text[start:end] for start, end in zip(starts, ends, strict=True)])
    assert join_spans(text, starts, ends) == expected.tobytes()
    for span in [(-1, 2), (3, 2), (0, 51)]:
        with pytest.raises(ValueError, match="do not lie"):
            join_spans(text, *np.array(span)[:, None])


def test_picked_cells_are_those_that_the_csv_module_wrote():
    rng = Random(0)
    for _ in range(200):
        alphabet = rng.choice(['aé,"\r\n \\', "abcdefghijklmnopqrstuvwxyz,"])
        rows = [["".join(rng.choices(alphabet, k=rng.randrange(40))) for _ in range(5)] for _ in range(4)]
        csv.writer(written := io.StringIO()).writerows(rows)
        places = sorted(rng.sample(range(5), rng.randint(1, 5)))
        expected = [[row[place] for row in rows] for place in places]
        assert picked_cells(written.getvalue().encode(), "standard", 5, places) == expected


@pytest.mark.parametrize(
    "block, quoting, cells",
    [
        (b'"a"  , "b"\r\r\n', "standard", ["a  ", ' "b"']),
        (b' "a,b", c\n', "spaced", ["a,b", " c"]),
        (rb'"a\"b\\c\d""",e\\', "backslash", ['a"b\\c\\d"', "e\\\\"]),
        (b'"a,b\rc"\r\n', "none", ['"a', 'b\rc"']),
        (b"a,b\r,\n", "standard", ["a", "b\r"]),
        (b"a\n", "standard", ["a", ""]),
    ],
)
def test_cells_in_each_dialect(block, quoting, cells):
    assert picked_cells(block, quoting, 2, [0, 1]) == [[cell] for cell in cells]


def test_rows_of_another_block_are_refused():
    rows = scan_rows(b"a,b\nc,d\n", ord(","), "standard", False, True, 0, 2)
    with pytest.raises(ValueError, match="do not lie"):
        pick_cells(b"a,b\n", ord(","), "standard", False, rows, 2, [0])


def test_large_writes_keep_their_place_among_small_ones():
    file = CompressedFile("out.csv", (stored := io.BytesIO()).write)
    file.block_bytes = 8
    parts = [b"a", b"0123456789", b"b", b"c", b"9876543210", b"d"]
    assert [file.write(memoryview(part)) for part in parts] == list(map(len, parts))
    file.end_block()
    assert stored.getvalue() == (whole := b"".join(parts))
    assert (file.tell(), file.stored_bytes, file.checksum) == (24, 24, extend_checksum(0, whole))


def test_a_quote_is_copied_from_any_place_in_a_long_cell():
    for place in range(200):
        cell = "a" * place + '"' + "b" * (199 - place)
        row = '"' + cell.replace('"', '""') + '"'
        block = f"{row},x\n{row},".encode()
        assert picked_cells(block, "standard", 2, [0, 1]) == [[cell, cell], ["x", ""]]
        assert picked_cells(f"{row},{row}".encode(), "standard", 2, [0, 1]) == [[cell], [cell]]
