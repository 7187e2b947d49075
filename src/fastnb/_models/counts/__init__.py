"""The multinomial, complement, Bernoulli and Poisson models of a count matrix."""
