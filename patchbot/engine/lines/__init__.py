"""Files as lines: finding them, telling their scope, and aligning two versions."""
