"""Tells which files in a folder hold mail, and which are a mail program's own."""

import os
import re

from fastnb.io._readers.extensions import format_from_extension

MAILDIR_FOLDERS = ("cur", "new")
# Either an mbox's separator and a header, or a header that only mail delivery puts first.
_MAIL_START = re.compile(
    rb"From (\S*\r?|[^\n]*\d[^\n]*)\n[A-Za-z][\w-]*:(?!//)"
    rb"|(?i:(return-path|delivered-to|x-mozilla-status|x-account-key):|received: (from|by) )"
)


def starts_as_mail(start: bytes) -> bool:
    return _MAIL_START.match(start) is not None


def is_mail_file(path: str, start: bytes) -> bool:
    """Return whether a file's name, its first bytes or its place in a Maildir show that it is mail."""
    return format_from_extension(path) == "mail" or starts_as_mail(start) or is_in_maildir(path)


def is_maildir(folder: str) -> bool:
    return all(os.path.isdir(os.path.join(folder, name)) for name in MAILDIR_FOLDERS)


def is_in_maildir(path: str) -> bool:
    parent, name = os.path.split(os.path.dirname(path))
    return name in MAILDIR_FOLDERS and is_maildir(parent)


def without_mail_indexes(folder: str, entries: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
    """Return a folder's entries, less the indexes and unfinished deliveries that lie beside mail."""
    names = {entry.name for entry in entries}
    if names.issuperset(MAILDIR_FOLDERS) and is_maildir(folder):
        return [entry for entry in entries if entry.name in MAILDIR_FOLDERS]
    own = {name for name in names if name.endswith(".msf") and name.removesuffix(".msf") in names}
    if own:  # Thunderbird's. An empty mbox would not be known as mail, and would count as a document.
        own |= {"msgFilterRules.dat", "popstate.dat", "filterlog.html", "junklog.html"}
        own |= {entry.name for entry in entries if entry.is_file() and not entry.stat().st_size}
    if ".mbox" + os.sep in os.path.join(folder, ""):  # Apple Mail's mailboxes are folders
        own |= {"table_of_contents", "Info.plist", "Attachments"}
    return [entry for entry in entries if entry.name not in own]
