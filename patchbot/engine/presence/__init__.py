"""What content and history say of whether upstream has a patch."""
