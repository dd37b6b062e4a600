"""What packaging systems share: a system describes where things are written, and one bump edits them.

docs/adding-a-system.md shows how the parts fit together.
"""
