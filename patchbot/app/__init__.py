"""The GitHub App: a service that does what `run` does, for every repository where it is installed."""
