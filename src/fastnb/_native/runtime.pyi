"""The support code that Cython generates for the other modules. It has no interface of its own."""
