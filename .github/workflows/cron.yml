# patchbot on its own example series.
name: cron
on:
  schedule:
    - cron: "17 5 * * *"
  push:
    branches: ["patchbot/**"]
  workflow_dispatch:
permissions: {}
concurrency: patchbot
jobs:
  patchbot:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      pull-requests: write
      statuses: write
      issues: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
