"""The jobs. Each runs under both releases, so it uses only the public names and flags of 0.2.0."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

import fastnb
from benchmarks import corpora
from benchmarks.harness import Work
from benchmarks.jobs import fit_work
from benchmarks.release import inputs
from benchmarks.release.commands import prepare_command, prepare_startup
from benchmarks.release.inputs import load_sample, scale_count

TUNING_CORPORA = ("polarity", "sms")
SCORED_ROWS = 200
SINGLE_DOCUMENTS = 1000
BATCH_SIZE = 500
ONLINE_STEPS = 100  # enough for a round to include work that is put off for a few documents


class Comparison(NamedTuple):
    """The work's answer is a dict of those that apply of "labels", "scores", "accuracy" and "output"."""

    title: str
    prepare: Callable[[], Work]
    baseline: Callable[[], Work] | None = None  # other work for this release, in place of the earlier one


def answer(model, X):
    labels = model.predict(X)
    if isinstance(model, fastnb.MultiLabelTextClassifier):
        labels = ["|".join(row) for row in labels]
    return {"labels": labels, "scores": model.predict_log_proba(X[:SCORED_ROWS])}


def fit(estimator, data):
    X, y, held_out = data()
    work = fit_work(estimator, (X, y), first=held_out[:1], held_out=held_out)
    return Work(work.run, work.inputs, lambda model: answer(model, held_out))


def predict(estimator, data):
    X, y, held_out = data()
    model = estimator().fit(X, y)
    return Work(model.predict, (held_out,), lambda _: answer(model, held_out))


def split(corpus, most=None):
    return *load_sample(f"{corpus}-train", most), load_sample(f"{corpus}-test", most).texts


def counts():
    texts, labels = load_sample("20news-train")
    X = sparse.vstack([fastnb.CountVectorizer().fit_transform(texts)] * 10, format="csr")
    return X, np.tile(np.unique(labels, return_inverse=True)[1], 10), X


def table(n_rows):
    columns, labels = inputs.draw_table(n_rows)
    rows = pa.table(columns)
    return rows, labels, rows


def prepare_single_documents():
    texts, labels, held_out = split("20news")
    model = fastnb.TextClassifier().fit(texts, labels)

    def run(documents):
        return [model.predict([text])[0] for text in documents]

    return Work(run, (held_out[:SINGLE_DOCUMENTS],), lambda labels: {"labels": labels})


def prepare_batches():
    def run(texts, labels):
        model = fastnb.TextClassifier()
        for start in range(0, len(texts), BATCH_SIZE):
            model.partial_fit(texts[start : start + BATCH_SIZE], labels[start : start + BATCH_SIZE])
        model.predict(texts[:1])
        return model

    texts, labels, held_out = split("20news")
    return Work(run, (texts, labels), lambda model: answer(model, held_out))


def quoted(opening, closing, apostrophe):
    """imdb, with each test document made ASCII and then put in quotes."""
    texts, labels, held_out = split("imdb", 10_000)
    plain = (text.encode("ascii", "ignore").decode() for text in held_out)
    marked = (text.replace('"', closing).replace("'", apostrophe) for text in plain)
    return predict(fastnb.TextClassifier, lambda: (texts, labels, [opening + t + closing for t in marked]))


def online():
    model = fastnb.TextClassifier().fit(*load_sample("20news-train"))
    stream = cycle(corpora.shuffled("20news-test"))  # each round goes on to documents not yet seen

    def run():
        labels = []
        for text, label in islice(stream, ONLINE_STEPS):
            labels.append(model.predict([text])[0])
            model.partial_fit([text], [label])
        return labels

    held_out = load_sample("20news-test").texts
    return Work(run, (), lambda labels: answer(model, held_out) | {"labels": labels})


def tuning():
    def run(*training):
        models = [
            fastnb.TextClassifierCV(refine=False, random_state=0).fit(texts, labels)
            for texts, labels in training
        ]
        for model, (texts, _) in zip(models, training, strict=True):
            model.predict(texts[:1])
        return models

    def tested(models):
        tests = [load_sample(f"{name}-test") for name in TUNING_CORPORA]
        labels = [model.predict(test.texts) for model, test in zip(models, tests, strict=True)]
        shares = [np.mean(found == test.labels) for found, test in zip(labels, tests, strict=True)]
        return {"labels": np.concatenate(labels), "accuracy": np.mean(shares)}

    return Work(run, tuple(list(load_sample(f"{name}-train")) for name in TUNING_CORPORA), tested)


def top_five():
    def documents(n_documents, seed):
        words, labels = corpora.zipf_words(n_documents, 10_000, 1_000_000, 40, seed)
        return [f"w{' w'.join(map(str, row))}" for row in words.tolist()], labels

    model = fastnb.TextClassifier().fit(*documents(scale_count(50_000), seed=0))
    held_out, _ = documents(scale_count(2000), seed=1)
    return Work(
        partial(model.predict_top_k, k=5), (held_out,), lambda top: {"labels": top[0], "scores": top[1]}
    )


def fit_and_predict(name, title, estimator, data):
    return {
        f"{name}_{step.__name__}": Comparison(f"{title}, {step.__name__}", partial(step, estimator, data))
        for step in (fit, predict)
    }


def text_jobs(name, title, corpus, most=None, **settings):
    estimator = partial(fastnb.TextClassifier, **settings)
    return fit_and_predict(name, title, estimator, partial(split, corpus, most))


def command_jobs(name, title, write_data, training, commands=("train", "predict")):
    return {
        f"cli_{name}_{command}": Comparison(
            f"fastnb {command}, {title}", partial(prepare_command, command, write_data, training)
        )
        for command in commands
    }


TEXT_COMMANDS = ("train", "predict", "filter")
REFINED = partial(fastnb.TextClassifier, weighting="tfidf", refine=True, random_state=0)
MULTI_LABEL = partial(fastnb.MultiLabelTextClassifier, random_state=0)
TUNED_TABLE = partial(fastnb.MixedNBCV, random_state=0)
JOBS = {
    **text_jobs("words", "20news words", "20news"),
    **text_jobs("pairs", "imdb word pairs", "imdb", 8000, ngram_range=(1, 2)),
    **text_jobs("chars", "lingua75 char_wb 1-5", "lingua75", 12_000, analyzer="char_wb", ngram_range=(1, 5)),
    **text_jobs("chinese", "thucnews", "thucnews"),
    "single": Comparison(f"predict one document, {SINGLE_DOCUMENTS:,} times", prepare_single_documents),
    "curly": Comparison(
        "imdb curly quotes, beside our ASCII",
        partial(quoted, "\u201c", "\u201d", "\u2019"),
        baseline=partial(quoted, '"', '"', "'"),
    ),
    "top5": Comparison("top 5 of 10,000 classes", top_five),
    **fit_and_predict("csr", "20news x 10 CSR", fastnb.MultinomialNB, counts),
    "batches": Comparison(f"20news, partial_fit by {BATCH_SIZE}", prepare_batches),
    "online": Comparison(f"learn one, predict one, {ONLINE_STEPS} times", online),
    "tuning": Comparison("TextClassifierCV.fit, two corpora", tuning),
    "refined": Comparison("r8 refined, fit", partial(fit, REFINED, partial(split, "r8"))),
    **fit_and_predict(
        "multi_label", "goemotions multi-label", MULTI_LABEL, partial(split, "goemotions", 5000)
    ),
    **fit_and_predict("table", "MixedNB, 200,000 x 20", fastnb.MixedNB, partial(table, 200_000)),
    "table_tuning": Comparison("MixedNBCV, 5,000 x 20, fit", partial(fit, TUNED_TABLE, partial(table, 5000))),
    **command_jobs("csv", "CSV", inputs.write_news_csv, "--no-refine", TEXT_COMMANDS),
    **command_jobs("jsonl", "JSON Lines", inputs.write_news_jsonl, "--no-refine", TEXT_COMMANDS),
    **command_jobs("table", "table", inputs.write_table, "--table"),
    **command_jobs("mail", "mail", inputs.write_mailboxes, "--format mail --no-refine"),
    "startup_command": Comparison("fastnb predict, one line", partial(prepare_startup, "command")),
    "startup_predictor": Comparison(
        "a process with Predictor, one line", partial(prepare_startup, "predictor")
    ),
}
