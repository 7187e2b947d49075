"""The compiled building blocks: row readers, the tokenizer, the vocabulary and scorers."""
