"""For a patch that does not fit: what content and history say of whether upstream has it."""
