"""Any number of labels for a document: each label against the rest."""
