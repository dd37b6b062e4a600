# The example: five patches on a tiny C program, whose two releases are folders so that it works offline.
series:
  - name: tally
    path: patches
    version: "1.0"
    upstream:
      directory: patches/upstream/tally-{version}
    verify: make
    unrelated: [tests] # They name these patches and versions, but do not build them.
