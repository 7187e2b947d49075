"""Model files that are altered and sealed again, so that the changes get past the checksum."""

import copy
import hashlib
import json
from contextlib import suppress
from functools import cache

import numpy as np

import fastnb
from fastnb import smoothing
from fastnb._models.compact.packing import Packed
from fastnb._store.archive import DIGEST_SIZE, HEADER, SEAL, write_archive
from fastnb._store.schema import BY_NAME
from fastnb.bayes import NormalInverseGamma
from fastnb.smoothing._checked import BUILT_IN
from tests.support import make_counts, make_texts
from tools.fuzz.damage import FLOATS, INTEGERS, REFUSALS, check_answers, damaged_array, damaged_bytes

TEXTS, LABELS = make_texts(12, n_words=30, length=8)
LABEL_MATRIX = np.tri(12, 3, -2, dtype=int)
COUNTS = make_counts(12, 5)[0]
TABLE = {"size": COUNTS[:, 0] + 0.5, "visits": COUNTS[:, 1], "colour": list("rgb") * 4, "note": TEXTS}
NAMES = [
    *BY_NAME,
    "ml",
    "map",
    "bayes",
    "gibbs",
    "bernoulli",
    "complement",
    "poisson",
    "char",
]
VALUES = [None, True, False, "", "x", [], [0], [[1, 2]], {}, 10**30, 10**400, *INTEGERS, *FLOATS]
ORIGINALS = [
    *((fastnb.TextClassifier(smoothing=kind()), TEXTS) for kind in BUILT_IN),
    (fastnb.TextClassifier(model="bernoulli", min_df=2, class_prior=[0.2, 0.3, 0.5]), TEXTS),
    (fastnb.TextClassifier(model="complement", weighting="tfidf", ngram_range=(1, 2)), TEXTS),
    (fastnb.TextClassifier(calibrate=True, stop_words=["w0"], stemmer="english", entropy_power=1), TEXTS),
    (fastnb.TextClassifier(rule="bayes", analyzer="char_wb", max_memory="64MB"), TEXTS),
    *[(fastnb.TextClassifier(refine=True, entropy_power=1), TEXTS)] * 3,
    *((fastnb.MultiLabelTextClassifier(refine=refine), TEXTS) for refine in (True, True, False)),
    *(
        (kind(rule=rule, random_state=0), COUNTS)
        for kind in (fastnb.MultinomialNB, fastnb.BernoulliNB, fastnb.PoissonNB, fastnb.CategoricalNB)
        for rule in ("mean", "bayes", "gibbs")
    ),
    (fastnb.MultinomialNB(alpha=np.ones(5), class_prior=[0.2, 0.3, 0.5]), COUNTS),
    (fastnb.ComplementNB(norm=True), COUNTS),
    (fastnb.CategoricalNB(min_categories=6, smoothing=smoothing.WittenBell()), COUNTS),
    (fastnb.GaussianNB(priors=[0.2, 0.3, 0.5], shared_variance=True), COUNTS),
    *((fastnb.GaussianNB(rule=rule, random_state=0), COUNTS) for rule in ("mean", "bayes", "gibbs")),
    (fastnb.GaussianNB(rule="bayes", prior=NormalInverseGamma(0, 1, 1, 1)), COUNTS),
    *[(fastnb.MixedNB({"visits": "poisson", "note": "text"}), TABLE)] * 5,
    *[(fastnb.MixedNB({"size": "binned", "colour": "ignored", "note": fastnb.TextClassifier()}), TABLE)] * 2,
]
COMPACT = [
    fastnb.TextClassifier(weighting="tfidf", ngram_range=(1, 3), calibrate=True),
    fastnb.TextClassifier(analyzer="char_wb", ngram_range=(2, 4)),
    fastnb.MultiLabelTextClassifier(refine=False),
] * 2
ORIGINALS += [(model, TEXTS) for model in COMPACT]
MIXED = {"analyzer": "mixed", "min_length": 1, "refine": True}
COMPACT.append(fastnb.TextClassifier(**MIXED))
DEFAULT_MODELS = [
    *[fastnb.TextClassifierCV()] * 3,
    fastnb.TextClassifier(**MIXED, min_df=2, class_prior=[0.2, 0.3, 0.5], stop_words=["w0"]),
    fastnb.TextClassifier(refine=True, ngram_range=(1, 2)),
    COMPACT[-1],
]


def is_tagger(model):
    return isinstance(model, fastnb.MultiLabelTextClassifier)


@cache
def original(number, path):
    model, X = [*ORIGINALS, *((model, TEXTS) for model in DEFAULT_MODELS)][number]
    model.fit(X, LABEL_MATRIX if is_tagger(model) else LABELS).save(
        path, max_size="4500" if model in COMPACT else None, overwrite=True
    )
    with np.load(path) as archive:
        arrays = dict(archive)
    return arrays.pop(HEADER), arrays, X


def places(node):
    """Every container in some JSON, with each of its keys."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damage_header(rng, header):
    everywhere = list(places(header))
    # Most changes to these are refused at once.
    telling = [(node, key) for node, key in everywhere if key not in ("type", "fields", "entry", "dtype")]
    node, key = rng.choice(telling if rng.random() < 0.8 else everywhere)
    other, other_key = rng.choice(everywhere)
    if rng.random() < 0.1:
        del node[key]
    elif isinstance(node[key], str) and rng.random() < 0.5:
        node[key] = rng.choice(NAMES)
    else:
        node[key] = copy.deepcopy(other[other_key] if rng.random() < 0.25 else rng.choice(VALUES))


def damage_array(rng, header, arrays):
    name = rng.choice(list(arrays))
    for node, key in list(places(header)):
        if key == "entry" and node[key] == name:
            with suppress(*REFUSALS, KeyError, OverflowError):  # an earlier change may have hit the dtype
                arrays[name] = arrays[name].astype(np.dtype(str(node["dtype"])))
            arrays[name] = damaged_array(rng, arrays[name])
            node["dtype"] = arrays[name].dtype.str


def damage_packed(rng, header, arrays):
    """Changes to the stream itself seldom get past zlib's checksum, so this changes what it holds."""
    name, fields = (
        "model.table.packed.content",
        header["model"]["fields"]["table"]["fields"]["packed"]["fields"],
    )
    unpacked = Packed(arrays[name], fields["sizes"], fields["widths"]).arrays()
    place = rng.randrange(len(unpacked))
    array = unpacked[place].astype(np.uint32)
    if len(array):
        array[rng.randrange(len(array))] = rng.choice([0, 1, 2, 3, 15, 32, 200, 255, 2**16 - 1, 2**32 - 1])
    unpacked[place] = array[: rng.choice([None] * 9 + [-1])]
    packed = Packed.of(unpacked)
    arrays[name] = packed.content
    fields.update(sizes=packed.sizes, widths=packed.widths)


def damage_container(rng, path):
    body = damaged_bytes(rng, path.read_bytes()[: -DIGEST_SIZE - len(SEAL)]) + SEAL
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


def check_tags(model, X):
    proba = model.predict_proba(X)
    assert len(model.predict(X)) == len(proba) and np.all((proba >= 0) & (proba <= 1)), "not probabilities"


def use(model, X, path):
    check = check_tags if is_tagger(model) else check_answers
    steps = [
        lambda: check(model, X),
        lambda: model.predict_top_k(X, 2) if hasattr(model, "predict_top_k") else None,
        lambda: model.explain(X[0]) if X is TEXTS else None,
        lambda: model.top_features() if X is TEXTS and not is_tagger(model) else None,
        lambda: check(model.merge(model), X),
        lambda: None if is_tagger(model) else check_answers(model.partial_fit(X, LABELS), X),
        lambda: (
            check_answers(model.forget(X[:2], LABELS[:2]), X) if X is TEXTS and not is_tagger(model) else None
        ),
        lambda: model.save(path, overwrite=True),
    ]
    for step in steps:
        with suppress(*REFUSALS):
            step()


def run(rng, folder):
    return load_damaged_file(rng, rng.randrange(len(ORIGINALS)), folder / "model.fnb")


def run_default_model(rng, folder):
    return load_damaged_file(rng, len(ORIGINALS) + rng.randrange(len(DEFAULT_MODELS)), folder / "model.fnb")


def load_damaged_file(rng, number, path):
    text, arrays, X = original(number, path)
    header, arrays = json.loads(text), dict(arrays)
    part = rng.choice(["header"] * 5 + ["arrays"] * 4 + ["container"])
    part = "packed" if "table" in header["model"]["fields"] and rng.random() < 0.5 else part
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if part == "packed":
            damage_packed(rng, header, arrays)
        elif part == "header":
            damage_header(rng, header)
        elif part == "arrays":
            damage_array(rng, header, arrays)
    write_archive(header, arrays, path)
    if part == "container":
        damage_container(rng, path)
    try:
        model = fastnb.load(path)
    except REFUSALS:
        return False
    use(model, X, path)
    return True
