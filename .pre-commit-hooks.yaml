- id: patchbot-check
  name: patchbot check
  description: Check that every patch applies to the pinned release.
  entry: patchbot check --pinned
  language: python
  pass_filenames: false
  always_run: true
