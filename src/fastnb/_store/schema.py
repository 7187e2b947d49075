"""Lists what a model file may hold. These names are the format, whatever their classes are called.

A type's `fields` are the arguments of its class (or of its `unpack`), in order, and a file holds all of them.
Never rename or remove one. A new field needs a new `FORMAT_VERSION` once the present one is released, and a
value for older files in `migrations.py`.
"""

from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

FORMAT_VERSION = 3


@cache
def import_name(path: str) -> Any:
    """Return the class or function at a dotted path within the package."""
    module, _, name = f"fastnb.{path}".rpartition(".")
    return getattr(import_module(module), name)


class StoredType(NamedTuple):
    """A class that a model file may hold, with the names that it and its fields have in the file.

    Code is named by its path, so that loading one kind of model imports no other kind.
    """

    name: str
    path: str  # of a `Stored`, or of settings that check themselves when they are built or used
    fields: str
    estimators: str = ""  # of a model: the public classes that hold one
    pack: str = ""  # the path of a function that gives the fields, if they are not attributes
    unpack: str = ""  # the path of one that takes the fields in place of the class, and checks them

    @property
    def kind(self) -> type:
        return import_name(self.path)


COMPACT_FIELDS = "analysis classes class_count table bias n_documents n_full_terms"
DECISION_FIELDS = "tuned_threshold given_threshold columns always_labels needs_terms"
STORED_TYPES = (
    StoredType(
        "TextModel",
        "_models.text.model.TextModel",
        "analysis pruning estimation parts temperature refinement recent_scores",
        "TextClassifier",
    ),
    StoredType(
        "Analysis",
        "_text.analysis.Analysis",
        "weighting analyzer ngram_range lowercase min_length stop_words stemmer tokenizer symbols "
        "folds_dotted_i sample_stems",
    ),
    StoredType("Pruning", "_models.text.pruning.Pruning", "min_count min_df drop_top max_features"),
    StoredType(
        "Estimation",
        "_models.text.estimation.Estimation",
        "model smoothing fit_prior class_prior rule random_state entropy_power calibrate refine",
    ),
    StoredType("Refinement", "_models.text.refinement.Refinement", "correction blend strength temperature"),
    StoredType("Correction", "_scoring.correction.Correction", "indptr classes values bias"),
    StoredType(
        "Temperature",
        "_scoring.temperature.Temperature",
        "scale power usual_lead damping n_documents is_stale",
    ),
    StoredType("RecentScores", "_scoring.temperature.RecentScores", "rivals labels lengths weights"),
    StoredType(
        "TextStatistics",
        "_models.text.statistics.TextStatistics",
        "terms occurrences document_counts n_documents by_class max_undercount charges totals",
    ),
    StoredType(
        "CorpusTotals", "_models.text.statistics.CorpusTotals", "term_totals weight unlabelled_weight"
    ),
    StoredType(
        "NbsvmModel",
        "_models.nbsvm.model.NbsvmModel",
        "analysis pruning estimation statistics svm settings temperature recent_scores class_weight",
        "TextClassifier",
    ),
    StoredType(
        "NbsvmStatistics",
        "_models.nbsvm.statistics.NbsvmStatistics",
        "classes class_count class_documents n_documents weight_unit layers is_complete has_all_words",
        pack="_store.term_tables.pack_statistics",
    ),
    StoredType(
        "TermTable",
        "_models.nbsvm.table.TermTable",
        "prefix_lengths suffix_lengths suffixes rows n_cells",
        pack="_store.term_tables.pack_table",
        unpack="_store.term_tables.unpack_table",
    ),
    StoredType("SvmState", "_models.nbsvm.state.SvmState", "bias mean_ratio full_from recent_keys"),
    StoredType(
        "ScoreSettings", "_models.nbsvm.scoring.ScoreSettings", "blend smoothing size_penalty uses_entropy"
    ),
    StoredType("Terms", "_text.terms.Terms", "text offsets"),
    StoredType(
        "CountModel",
        "_models.counts.model.CountModel",
        "statistics smoothing fit_prior class_prior kind norm binarize beta rule seed temperature",
        "MultinomialNB BernoulliNB ComplementNB PoissonNB",
    ),
    StoredType(
        "CountStatistics", "_models.counts.statistics.CountStatistics", "classes class_count counts rounding"
    ),
    StoredType("Counts", "_base.counts.Counts", "indptr classes values n_classes"),
    StoredType(
        "GaussianModel",
        "_models.gaussian.model.GaussianModel",
        "statistics var_smoothing priors shared_variance prior rule seed",
        "GaussianNB",
    ),
    StoredType(
        "GaussianStatistics",
        "_models.gaussian.statistics.GaussianStatistics",
        "classes class_count means variances",
    ),
    StoredType(
        "NormalInverseGamma", "bayes._normal_inverse_gamma.NormalInverseGamma", "loc strength shape scale"
    ),
    StoredType(
        "CategoricalModel",
        "_models.categorical.model.CategoricalModel",
        "statistics smoothing fit_prior class_prior min_categories rule seed",
        "CategoricalNB",
    ),
    StoredType(
        "CategoricalStatistics",
        "_models.categorical.statistics.CategoricalStatistics",
        "classes class_count counts n_categories",
    ),
    StoredType(
        "MixedModel",
        "_models.mixed.model.MixedModel",
        "classes class_count columns smoothing fit_prior class_prior temperature",
        "MixedNB",
    ),
    StoredType(
        "MixedColumn",
        "_models.mixed.statistics.MixedColumn",
        "name kind statistics categories text edges weight conventions span",
    ),
    StoredType(
        "Conventions",
        "_models.mixed.conventions.Conventions",
        "decimal_mark groups_with_commas date_order na_is_category has_percent_signs max_magnitude",
    ),
    StoredType(
        "TextSettings", "_models.mixed.text_settings.TextSettings", "analysis pruning estimation temperature"
    ),
    StoredType(
        "MultiLabelModel",
        "_models.multi_label.model.MultiLabelModel",
        "classes counted alpha correction sigmoid tuned_threshold given_threshold columns needs_terms "
        "recalibration",
        "MultiLabelTextClassifier",
    ),
    StoredType(
        "NbsvmMultiLabelModel",
        "_models.multi_label.nbsvm.NbsvmMultiLabelModel",
        "analysis pruning estimation statistics svm settings temperature recent_scores class_weight sigmoid "
        "tuned_threshold given_threshold columns always_labels recalibration",
        "MultiLabelTextClassifier",
    ),
    StoredType("Recalibration", "_models.multi_label.full.Recalibration", "n_documents scores truth weights"),
    StoredType("Sigmoid", "_scoring.tagging.Sigmoid", "slope shift"),
    StoredType(
        "CompactModel",
        "_models.compact.model.CompactModel",
        f"{COMPACT_FIELDS} temperature",
        "TextClassifier",
    ),
    StoredType(
        "CompactMultiLabelModel",
        "_models.compact.model.CompactMultiLabelModel",
        f"{COMPACT_FIELDS} {DECISION_FIELDS}",
        "MultiLabelTextClassifier",
    ),
    StoredType(
        "CompactNbsvmModel",
        "_models.compact.nbsvm.CompactNbsvmModel",
        f"{COMPACT_FIELDS} blend empty_scores temperature",
        "TextClassifier",
    ),
    StoredType(
        "CompactNbsvmMultiLabelModel",
        "_models.compact.nbsvm.CompactNbsvmMultiLabelModel",
        f"{COMPACT_FIELDS} blend empty_scores {DECISION_FIELDS}",
        "MultiLabelTextClassifier",
    ),
    StoredType("CompactTable", "_models.compact.table.CompactTable", "packed class_term step largest_scale"),
    StoredType("Packed", "_models.compact.packing.Packed", "content sizes widths"),
    StoredType("Laplace", "smoothing._additive.Laplace", "alpha"),
    StoredType("MEstimate", "smoothing._additive.MEstimate", "m background"),
    StoredType("JelinekMercer", "smoothing._interpolated.JelinekMercer", "weight background"),
    StoredType("WittenBell", "smoothing._interpolated.WittenBell", "background"),
    StoredType("AbsoluteDiscounting", "smoothing._discounting.AbsoluteDiscounting", "discount background"),
    StoredType("KneserNey", "smoothing._discounting.KneserNey", "discount"),
    StoredType("GoodTuring", "smoothing._good_turing.GoodTuring", "background"),
    StoredType("Katz", "smoothing._good_turing.Katz", "k background"),
    StoredType("ChurchGale", "smoothing._good_turing.ChurchGale", "background"),
    StoredType("PitmanYor", "smoothing._discounting.PitmanYor", "discount strength tables"),
)
BY_NAME = {stored.name: stored for stored in STORED_TYPES}
BY_PATH = {f"fastnb.{stored.path}": stored for stored in STORED_TYPES}
ESTIMATORS = {estimator for stored in STORED_TYPES for estimator in stored.estimators.split()}


def find_stored_type(value: object) -> StoredType | None:
    """Return the schema's entry for exactly the value's class, or None if it has none."""
    stored = BY_PATH.get(f"{type(value).__module__}.{type(value).__qualname__}")
    return stored if stored and stored.kind is type(value) else None
