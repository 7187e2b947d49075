"""Opens a model, and opens the input files as that model reads them."""

from fastnb._jobs.opening import open_model_input, open_training_corpus, read_model_for_files

__all__ = ["open_model_input", "open_training_corpus", "read_model_for_files"]
