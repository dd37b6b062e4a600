"""New bytes for a patch."""
