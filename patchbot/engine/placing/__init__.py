"""Where each hunk goes in the new release, and what may stop it."""
