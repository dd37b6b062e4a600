"""The downstream repository: its settings, its series, and what it records of them."""
