"""The compiled code for reading matrices, and for arithmetic on sparse counts."""
