import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_example_pull_request_is_current():
    printed = subprocess.check_output([sys.executable, "-m", "patchbot", "run", "--dry-run"], cwd=ROOT)
    page = (ROOT / "docs/example-pull-request.md").read_bytes()

    assert page == printed, "run: patchbot run --dry-run > docs/example-pull-request.md"
