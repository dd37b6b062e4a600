"""The workflow file that `init` offers to write."""

PATH = ".github/workflows/patchbot.yml"
ACTION = "OWNER/patchbot@main"
"""patchbot has no fixed home on GitHub, so the user names the copy that they trust."""

TEXT = f"""\
name: patchbot
on:
  schedule:
    - cron: "17 5 * * *"
  push:
    branches: ["patchbot/**"]
  workflow_dispatch:
permissions: {{}}
concurrency: patchbot
jobs:
  patchbot:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
      statuses: write
      issues: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: {ACTION} # The repository that holds your copy of patchbot.
"""
