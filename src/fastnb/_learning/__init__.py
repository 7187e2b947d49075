"""The training pipeline and its stages."""
