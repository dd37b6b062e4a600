"""The bot. Its state lives in branches and pull requests, so the CLI, the workflow and the App behave alike."""
