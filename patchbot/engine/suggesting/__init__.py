"""Likely rewrites of patches that conflict. Each is a guess, so none decides a status."""
