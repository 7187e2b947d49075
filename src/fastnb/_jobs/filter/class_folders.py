"""Names a folder after each class, safely on any file system."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

LONGEST_NAME = 60  # characters of up to four bytes, which leaves space for a digest within 255 bytes
DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # on Windows


def folder_names(labels: Iterable[object]) -> list[str]:
    """Return a different folder name for each label.

    A label ends in a digest if it had to be changed, or if its folder could be taken for another's.
    """
    names = list(map(str, labels))
    n_alike = Counter(map(_comparison_key, names))
    taken = set(n_alike)
    folders = []
    for name in names:
        # Readers of a corpus leave out what starts with a dot or an underscore.
        folder = re.sub(r"[^\w+\-. ]", "_", name)[:LONGEST_NAME].strip("._ ")
        if folder != name or not folder or DEVICE.match(folder) or n_alike[_comparison_key(name)] > 1:
            stem, digest = folder.replace(".", "_") or "class", _digest(name)
            while _comparison_key(folder := f"{stem}-{digest[:8]}") in taken:
                digest = _digest(digest)
            taken.add(_comparison_key(folder))
        folders.append(folder)
    return folders


def _comparison_key(name: str) -> str:
    """Return what a file system that ignores case and Unicode normalization sees of a name."""
    return unicodedata.normalize("NFD", name).casefold()


def _digest(text: str) -> str:
    """Return the SHA-256 hash of the text, in hexadecimal."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
