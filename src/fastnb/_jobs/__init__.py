"""Files in, results out: what the commands and the clusters do, without the printing."""
