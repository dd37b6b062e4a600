"""The fate of each hunk on the new release: taken by upstream, placed, or failed."""
