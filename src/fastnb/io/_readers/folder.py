"""Reads a folder of documents or mail, with a subfolder for each class."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from fastnb.io._readers.documents import Document, Unreadable, read_whole_text
from fastnb.io._readers.folder_names import find_split_folders, is_model_file, is_note, is_tool_folder
from fastnb.io._readers.mail_files import is_mail_file, is_maildir, without_mail_indexes
from fastnb.io._readers.text_stream import InflateError
from fastnb.io._request import Request
from fastnb.io._sources import Progress, Source, open_source

_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")
_UNDECODED = re.compile("[\udc80-\udcff]")
_FILES_SAMPLED = 20


def folder_documents(source: Source, request: Request, progress: Progress) -> Iterator[Document]:
    """Yield the text, label and path of each document in a folder."""
    for label, path in _class_files(source, request):
        if request.label is not None and not label:
            classes = os.path.join(source.path, "*", "")
            yield Unreadable(f"{path!r} is in no class's folder. Move it, or pass {classes!r}"), label, path
            continue
        if request.label is not None and _UNDECODED.search(label):
            raise ValueError(f"the name of the folder {label!r} is not UTF-8. Rename it.")
        member = Source(path, os.path.getsize(path))
        with open_source(member, progress) as file:
            try:
                for text in file_texts(file, member, request, _is_mail(file, path, request)):
                    yield text if isinstance(text, str) else Unreadable(f"in {path!r}, {text}"), label, path
            except (OSError, EOFError, InflateError) as error:
                yield Unreadable(f"{path!r} cannot be read: {error}"), label, path


def file_texts(
    file: io.BufferedReader, source: Source, request: Request, is_mail: bool
) -> Iterator[str | Unreadable]:
    """Return the documents in one file: its messages, or its whole text."""
    if not is_mail:
        return read_whole_text(file, source, request)
    from fastnb.io._readers.mail import mail_texts

    return mail_texts(file, source, request)


def folder_files(folder: str, follow_links: bool = True, may_be_mail: bool = False) -> Iterator[str]:
    """Yield every file that reading the folder might open. Only a class's own folder may be a link."""
    for entry in _visible_entries(folder, may_be_mail):
        if entry.is_dir(follow_symlinks=follow_links):
            yield from folder_files(entry.path, False, may_be_mail)
        elif entry.is_file():
            yield entry.path


def folder_holds_mail(folder: str, request: Request) -> bool:
    """Return whether mail is among the first files of the folder, or of one of its classes."""
    for start in [folder, *(entry.path for entry in _class_folders(folder, request))]:
        for path in islice(folder_files(start, may_be_mail=True), _FILES_SAMPLED):
            with open_source(Source(path), lambda n_bytes: None) as file:
                if _is_mail(file, path, request):
                    return True
    return False


def label_folders_by_name(sources: list[Source], request: Request) -> list[Source]:
    """Among several folders, give each that has no class subfolders its own name as its label."""
    if request.label is None or sum(source.is_folder for source in sources) < 2:
        return sources
    return [
        replace(source, constants=(("label", os.path.basename(os.path.abspath(source.path))),))
        if source.is_folder and not _class_folders(source.path, request)
        else source
        for source in sources
    ]


def refuse_hidden_data(source: Source) -> None:
    """Stop at a hidden subfolder of no known program, since it may be a class such as `.net`."""
    if is_maildir(source.path):  # its hidden subfolders are other mailboxes
        return
    for name in sorted(os.listdir(source.path)):
        path = os.path.join(source.path, name)
        is_unknown = name.startswith(".") and not is_tool_folder(name) and os.path.isdir(path)
        if is_unknown and any(folder_files(path)):
            others = os.path.join(source.path, "*", "")
            raise ValueError(
                f"{source.name}: the hidden folder {name!r} may hold data. "
                f"Pass {others!r} to leave it out, and {path!r} as well to read it."
            )


def _may_be_mail(request: Request) -> bool:
    """Return whether a folder's files can be mail. Models of 0.2.0 learnt them as plain documents."""
    return request.format == "mail" or (request.format is None and request.mail_headers == "filtered")


def _is_mail(file: io.BufferedReader, path: str, request: Request) -> bool:
    """Return whether a file in a folder is to be read as mail."""
    return request.format == "mail" or (_may_be_mail(request) and is_mail_file(path, file.peek()))


def _class_files(source: Source, request: Request) -> Iterator[tuple[str, str]]:
    """Yield each file's label, which is empty outside the classes' folders, and its path."""
    may_be_mail = _may_be_mail(request)
    folders = _class_folders(source.path, request)
    if not folders:
        label = dict(source.constants).get("label") or ""
        if request.label is not None and not label:
            raise ValueError(
                "it has no folder for each class. Pass the folder that has, or all the classes' folders."
            )
        yield from ((label, path) for path in folder_files(source.path, may_be_mail=may_be_mail))
        return
    if request.label is not None and (splits := find_split_folders([folder.name for folder in folders])):
        raise ValueError(
            f"a split of a data set would be read as a class: {' and '.join(map(repr, splits))}. "
            "Pass one split's folder, or the classes' folders one by one."
        )
    for entry in _visible_entries(source.path, may_be_mail):
        is_wanted = entry.is_file() and (request.label is None or not is_note(entry.name))
        if is_wanted and not is_model_file(entry.path):
            yield "", entry.path
    for folder in folders:
        yield from ((folder.name, path) for path in folder_files(folder.path, False, may_be_mail))


def _class_folders(folder: str, request: Request) -> list[os.DirEntry[str]]:
    """Return the subfolders that stand for classes. A Maildir has none."""
    if _may_be_mail(request) and is_maildir(folder):
        return []
    return [entry for entry in _visible_entries(folder) if entry.is_dir()]


def _visible_entries(folder: str, may_be_mail: bool = False) -> list[os.DirEntry[str]]:
    """Return a folder's entries by name, without hidden files, system files, models and mail indexes."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith((".", *_SYSTEM_FILES))]
    visible = [entry for entry in visible if not (entry.name.endswith(".fnb") and entry.is_file())]
    visible.sort(key=lambda entry: entry.name)
    return without_mail_indexes(folder, visible) if may_be_mail else visible
