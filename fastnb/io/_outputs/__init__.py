"""The owner of outputs: it decides what may be replaced, locks, keeps modes and writes receipts."""
