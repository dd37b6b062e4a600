"""Upstreams and commits read with the git program, in as few processes as will do."""
