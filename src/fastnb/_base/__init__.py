"""The basics that every package needs: checks, threads, labels, matrices and counts."""
