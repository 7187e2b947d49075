"""Fits, calibrates and updates multi-label models."""
