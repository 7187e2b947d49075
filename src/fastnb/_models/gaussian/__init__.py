"""The model of real-valued features."""
