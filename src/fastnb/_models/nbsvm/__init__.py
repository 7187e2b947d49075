"""The default model of text: Naive Bayes blended with an SVM on log-count ratios (Wang and Manning 2012)."""
