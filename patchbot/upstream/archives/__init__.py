"""Upstreams whose releases are tar or zip files, found by a URL template or in an index."""
