"""The compiled code for text: documents, parsers, the tokenizer and the vocabulary."""
