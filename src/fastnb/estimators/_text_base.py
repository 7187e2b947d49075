"""The base class of the classifiers of text."""

from sklearn.utils import Tags

from fastnb._scoring.explanation import Explanation
from fastnb.estimators._methods import M
from fastnb.estimators._precision import PrecisionClassifier


class DocumentClassifier(PrecisionClassifier[M]):
    """A classifier whose rows are documents."""

    def explain(self, text: str, label: object = None) -> Explanation:
        """Return the log-odds of `label` (by default the best class) against its rival, term by term.

        The rival is the best other class. For a multi-label model it is None, the label's absence.

        Parameters
        ----------
        text : str
        label : one of `classes_`, default=None

        Returns
        -------
        Explanation
            A named tuple of `label`, `rival`, `score`, `prior` and `contributions`. Its `spans` have
            (start, end, log-odds) for each word of the text as it was given.
        """
        return super().explain(text, label)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
