"""Turns documents into terms."""
