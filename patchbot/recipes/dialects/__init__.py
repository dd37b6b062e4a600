"""The syntaxes that recipes are written in, each as a subclass of `core.variables.Variables`."""
