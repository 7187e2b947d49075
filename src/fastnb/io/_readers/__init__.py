"""One file for each format. `formats.py` chooses among them."""
