"""Runs a job over a corpus: into whole files, or shard by shard into folders, here or on a cluster."""

import hashlib
import io
import os
import pickle
import posixpath
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import IO, TYPE_CHECKING, NamedTuple, Protocol, cast, runtime_checkable

from fastnb._base.threads import run_tasks, thread_count
from fastnb._cluster.notes import ReaderWarnings
from fastnb._cluster.shards import Shard, file_shards, local_shards
from fastnb._jobs.mapping.shard_names import check_distinct_names, check_no_overlap, input_ids, relative_names
from fastnb._models.protocol import Model
from fastnb._models.text.scoring import AnyTextModel
from fastnb._version import __version__
from fastnb.io import Corpus
from fastnb.io._outputs import (
    STDOUT,
    SUCCESS,
    Ledger,
    OpenOutput,
    PartLedger,
    Receipt,
    ShardEntry,
    ShardFiles,
    check_result_paths,
    folder_at,
    hidden_path,
    input_paths,
    result_files,
    split_compression,
)
from fastnb.io._remote import filesystem
from fastnb.io._urls import is_remote, local_path, without_secrets

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["STDOUT", "Job", "OpenOutput", "Outcome", "run_in_parts", "run_job", "writes_folders"]

ModelPath = str | os.PathLike[str]


class Job(Protocol):
    """The work that a command does on a corpus or on one shard of it.

    A job must pickle to the same bytes for the same settings, because that is how a rerun recognises its own
    shards.
    """

    @property
    def command(self) -> str:
        """The name of the job's command. A job may not replace another command's results."""

    @property
    def outputs(self) -> tuple[str, ...]:
        """The paths, URLs or `STDOUT` that the job writes. A pass that only counts has none."""

    @property
    def needs_folder(self) -> bool:
        """Whether the job writes subfolders, so that its output must be a folder."""

    def output_name(self, name: str, /) -> str:
        """Return a shard's name in an output folder, given its relative name in the input."""

    def run(
        self, model: Model[object], corpus: Corpus, open_output: OpenOutput, n_jobs: int | None, /
    ) -> Counter[str]:
        """Process the whole corpus or one shard, and return counts of what was done.

        Several threads may call this at once.
        """


@runtime_checkable
class FixedColumnsJob(Protocol):
    """A job that may replace a table with no receipt, if that table has exactly the job's own columns."""

    def column_names(self, model: Model[object], corpus: Corpus, /) -> list[str]:
        """Return the names of the columns that the job writes."""


class Outcome(NamedTuple):
    """The summed counts of a sharded job, the paths of its shards, and how many it reused."""

    counts: Counter[str]
    paths: list[str]  # of each shard in the first output
    n_reused: int


def run_job(
    job: Job,
    model: Model[object],
    model_path: ModelPath,
    corpus: Corpus,
    n_jobs: int | None,
    client: "Client | None" = None,
    *,
    bare_is_folder: bool = True,
    overwrite: bool = False,
) -> Counter[str]:
    """Run the job on the corpus, here or on the cluster of `client`, and return the sum of its counts.

    The corpus is left as if it had been read. `writes_folders` explains `bare_is_folder`.
    """
    if not check_outputs(job, model_path, corpus, client, bare_is_folder):
        columns = job.column_names(model, corpus) if isinstance(job, FixedColumnsJob) else []
        with result_files(
            job.outputs, overwrite=overwrite, command=job.command, columns=columns
        ) as open_output:
            return job.run(model, corpus, open_output, n_jobs)
    shards = local_shards(corpus) if client is None else file_shards(corpus)
    # A glob may catch the _SUCCESS file that an earlier job left.
    shards = [shard for shard in shards if posixpath.basename(shard.source.file_name) != SUCCESS] or shards
    run = _ShardedRun(job, model, model_path, corpus, shards, n_jobs, client)
    if not job.outputs:
        return run.write_results([], [ShardEntry("", "", "")] * len(shards)).counts
    sources = [shard.source for shard in shards]
    input_names = relative_names(sources)
    names = list(map(job.output_name, input_names))
    check_distinct_names(names, sources)
    facts = zip(run.shard_keys(names), input_names, names, input_ids(shards, job.outputs[0]), strict=True)
    entries = [ShardEntry(*own, job.command) for own in facts]
    return run.write_results(run.open_ledgers(Ledger, entries, overwrite), entries).counts


def check_outputs(
    job: Job, model_path: ModelPath, corpus: Corpus, client: "Client | None", bare_is_folder: bool = True
) -> bool:
    """Refuse outputs that cannot be written, and return whether the job runs shard by shard."""
    if job.outputs and client is None and not writes_folders(job, corpus, bare_is_folder):
        check_result_paths(job.outputs, [model_path, *input_paths(corpus)])
        return False
    if STDOUT in job.outputs:
        raise ValueError("This job writes folders, so it cannot write to stdout. Name a folder.")
    return True


def run_in_parts(
    job: Job,
    model: Model[object],
    model_path: ModelPath,
    corpus: Corpus,
    n_jobs: int | None,
    client: "Client | None",
    shards: list[Shard],
    overwrite: bool = False,
) -> Outcome:
    """Run the job on a cluster, and write each shard's result as a numbered part of the output folder."""
    compression = split_compression(without_secrets(job.outputs[0]).rstrip("/"))[1].lower()
    ids = input_ids(shards, job.outputs[0])
    # Parts may lie within a glob's reach, as their names need not match it.
    shards = [
        s if os.path.isdir(s.source.origin) else replace(s, source=replace(s.source, origin=""))
        for s in shards
    ]
    run = _ShardedRun(job, model, model_path, corpus, shards, n_jobs, client)
    width = max(5, len(str(len(shards))))
    entries = [
        ShardEntry(
            key,
            "",
            job.output_name(f"part-{number:0{width}}-{key}{compression}"),
            ids[number],
            job.command,
        )
        for number, key in enumerate(run.shard_keys([""] * len(shards)))
    ]
    return run.write_results(run.open_ledgers(PartLedger, entries, overwrite), entries)


def writes_folders(job: Job, corpus: Corpus, bare_is_folder: bool = True) -> bool:
    """Tell whether the job's outputs are folders rather than files.

    An output is a folder if it is one already, or ends in a slash. With `bare_is_folder`, so is a new name
    without an extension, if the input is many files or could be.
    """
    sources = corpus.sources
    is_sharded = len(sources) > 1 or bool(sources[0].origin)
    is_marked = [out.endswith(("/", os.sep)) or os.path.isdir(local_path(out)) for out in job.outputs]
    if job.needs_folder:
        return True
    takes_bare = any(is_marked) or (bare_is_folder and is_sharded)
    kinds = {
        marked or (takes_bare and _is_bare_name(output))
        for output, marked in zip(job.outputs, is_marked, strict=True)
    }
    if len(kinds) > 1:
        raise ValueError("The outputs must be all files or all folders. End a folder's name with a slash.")
    return True in kinds


def _is_bare_name(output: str) -> bool:
    """Tell whether an output is a new path with no file extension."""
    has_extension = os.path.splitext(output)[1][1:2].isalpha()  # top-0.1 has none
    return not (output == STDOUT or has_extension or os.path.exists(output))


@dataclass
class _ShardedRun:
    """One run of a job over the shards of a corpus, on this machine or on a cluster."""

    job: Job
    model: Model[object]
    model_path: ModelPath
    corpus: Corpus
    shards: list[Shard]
    n_jobs: int | None
    client: "Client | None"

    def __post_init__(self) -> None:
        """Compute the digest of the model's file, and check the package versions of any workers."""
        with open(self.model_path, "rb") as file:
            self._model_digest = hashlib.file_digest(file, "sha256").hexdigest()
        if self.client is not None:  # a bad worker is refused before any folder is touched
            from fastnb._cluster.versions import check_workers, needed_versions

            self._needed = needed_versions(cast(AnyTextModel, self.model).analysis)
            check_workers(self.client, self._needed)

    def shard_keys(self, names: list[str]) -> list[str]:
        """Return for each shard a digest of the model, the options and the input that decide its result."""
        job = (__version__, self._model_digest, _settings_digest(self.job))
        keys = []
        seen: Counter[str] = Counter()  # an input that is named twice gets two parts
        for shard, name in zip(self.shards, names, strict=True):
            seen[shard.source.path] += 1
            source = astuple(replace(shard.source, origin=""))
            version = shard.version or os.urandom(16).hex()  # what may have changed is done again
            facts = (job, shard.request, shard.skip_bad_rows, source, version, seen[shard.source.path])
            keys.append(hashlib.sha256(ascii((facts, name)).encode()).hexdigest()[:20])
        return keys

    def open_ledgers(self, kind: type[Ledger], entries: list[ShardEntry], overwrite: bool) -> list[Ledger]:
        """Check the job's output folders, and return a ledger of the given class for each."""
        folders = list(map(folder_at, self.job.outputs))
        for folder in folders:
            folder.check_location()
        sources = [shard.source for shard in self.shards if shard.partition is None]
        check_no_overlap([folder.name for folder in folders], sources)
        return [
            kind(folder, [_entry_for_output(entry, n) for entry in entries], self.job.needs_folder, overwrite)
            for n, folder in enumerate(folders)
        ]

    def write_results(self, ledgers: list[Ledger], entries: list[ShardEntry]) -> Outcome:
        """Lock the output folders, and run the job's shards into them."""
        for ledger in ledgers:
            ledger.check_new_folder()
        with ExitStack() as locks:
            # The locks are taken in one order, so that two jobs cannot deadlock.
            for ledger in sorted(ledgers, key=lambda ledger: ledger.folder.name):
                locks.enter_context(ledger.lock_folder())
            return self._run_shards(ledgers, entries)

    def _run_shards(self, ledgers: list[Ledger], entries: list[ShardEntry]) -> Outcome:
        """Run the shards that no earlier run finished, publish all the results, and sum their counts."""
        results: dict[int, _ShardOutput] = {}
        lock = threading.Lock()

        def record_result(number: int, result: _ShardOutput) -> None:
            """Publish a finished shard's files in every output folder, and keep its result."""
            with lock:
                for output, (ledger, receipt) in enumerate(zip(ledgers, result.receipts, strict=True)):
                    ledger.publish_shard(_entry_for_output(entries[number], output), receipt)
                results[number] = result

        reused = {}
        for number, entry in enumerate(entries if ledgers else []):
            found = [
                ledger.find_receipt(_entry_for_output(entry, output)) for output, ledger in enumerate(ledgers)
            ]
            if len(receipts := [receipt for receipt in found if receipt]) == len(ledgers):
                reused[number] = receipts
        for output, ledger in enumerate(ledgers):
            ledger.check_replacements({receipts[output].entry.key for receipts in reused.values()})
        for ledger in ledgers:
            ledger.prepare_folder()
        for number, receipts in reused.items():
            record_result(
                number, _ShardOutput(receipts[0].counts, ReaderWarnings(receipts[0].n_skipped), receipts)
            )
        n_reused = len(results)
        self.corpus.bytes_read = sum(self.shards[number].source.size or 0 for number in results)
        locations = [ledger.folder.location for ledger in ledgers]
        tasks = {
            number: partial(_run_shard, self.job, locations, entry)
            for number, entry in enumerate(entries)
            if number not in results
        }
        if tasks and self.client is None:
            self._run_here(tasks, record_result)
        elif tasks:
            self._run_on_cluster(tasks, record_result, ledgers)
        for ledger in ledgers:
            ledger.finish_job()
        counts: Counter[str] = Counter()
        for number in range(len(entries)):
            counts.update(results[number].counts)
        sum((results[number].notes for number in range(len(entries))), ReaderWarnings()).report_to(
            self.corpus
        )
        paths = [f"{ledger.folder.name}/{entry.name}" for ledger in ledgers[:1] for entry in entries]
        return Outcome(counts, paths, n_reused)

    def _run_here(
        self, tasks: dict[int, "partial[_ShardOutput]"], record_result: Callable[[int, "_ShardOutput"], None]
    ) -> None:
        """Run the shards' tasks on this machine's threads."""
        n_threads = thread_count(self.n_jobs)
        # A store such as FTP has one connection for all its files.
        urls = filter(is_remote, [*self.job.outputs, *(self.shards[number].source.path for number in tasks)])
        n_at_once = n_threads if all(filesystem(url)[0].async_impl for url in urls) else 1
        sizes = {number: self.shards[number].source.size or 1 for number in tasks}
        total = sum(sizes.values())
        blank = self.corpus.blank_record()
        self.model.predict(blank, "log_proba", self.n_jobs)  # builds once what the threads share

        def run_task(_: int, number: int) -> None:
            """Run one shard with a share of the threads in proportion to its size."""
            own_threads = max(round(n_threads * sizes[number] / total), n_threads // n_at_once)
            record_result(number, tasks[number](self.model, own_threads, self.shards[number], self.corpus))

        run_tasks(run_task, list(tasks), n_at_once)

    def _run_on_cluster(
        self,
        tasks: dict[int, "partial[_ShardOutput]"],
        record_result: Callable[[int, "_ShardOutput"], None],
        ledgers: list[Ledger],
    ) -> None:
        """Run the shards' tasks on the Dask workers, which share a copy of the model."""
        from fastnb._cluster.workers import run_on_workers

        numbers = list(tasks)
        run_on_workers(
            self.client,
            self._needed,
            os.fspath(self.model_path),
            (ledgers[0].folder, hidden_path(self._model_digest + ".fnb")) if ledgers else None,
            [(tasks[number], self.shards[number]) for number in numbers],
            self.n_jobs or 1,
            lambda place, result: record_result(numbers[place], result),
        )


class _ShardOutput(NamedTuple):
    counts: dict[str, int]
    notes: ReaderWarnings
    receipts: list[Receipt]  # one for each output


def _entry_for_output(entry: ShardEntry, number: int) -> ShardEntry:
    """Return the shard's entry with a key that is particular to the numbered output.

    Otherwise two folders that swap roles would keep their files.
    """
    return entry._replace(key=f"{entry.key}-{number}") if number else entry


def _run_shard(
    job: Job,
    locations: list[str],
    entry: ShardEntry,
    model: Model[object],
    n_jobs: int,
    shard: Shard,
    whole: Corpus | None = None,
) -> _ShardOutput:
    """Run the job on one shard, and stage its files and its receipt in each output folder."""
    folders = list(map(folder_at, locations))
    entries = [_entry_for_output(entry, number) for number in range(len(folders))]
    with ExitStack() as stack:
        files = [ShardFiles(*place, stack) for place in zip(folders, entries, strict=True)]
        by_output = dict(zip(job.outputs, files, strict=True))

        def open_output(output: str, subfolder: str = "") -> IO[bytes]:
            """Return the shard's staged file for one of the job's outputs."""
            return by_output[output].open(subfolder)

        for output in () if job.needs_folder else job.outputs:
            open_output(output)
        counts, notes = shard.read(lambda corpus: job.run(model, corpus, open_output, n_jobs), whole)
        listings = [each.finish() for each in files]
    receipts = [Receipt(*own, dict(counts), notes.skipped) for own in zip(entries, listings, strict=True)]
    for folder, receipt in zip(folders, receipts, strict=True):
        receipt.write(folder)
    return _ShardOutput(counts, notes, receipts)


def _settings_digest(job: Job) -> str:
    """Return a SHA-256 of the job's settings without its outputs, so that `out` resumes `out/`."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            """Return the index that stands for a value if it is one of the job's outputs, or else None."""
            return next((n for n, output in enumerate(job.outputs) if value is output), None)

    pickler = Pickler(stream := io.BytesIO())
    pickler.fast = True  # equal values give equal bytes, whether or not they are one object
    pickler.dump(job)
    return hashlib.sha256(stream.getvalue()).hexdigest()
