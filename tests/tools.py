"""The real programs and data that tests compare patchbot with. `.ci/install-tools` provides them all."""

import os
import shutil

import pytest


def unavailable(what):
    if os.environ.get("PATCHBOT_TEST_STRICT"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def require_program(name):
    return shutil.which(name) or unavailable(name)


def require_variable(name):
    return os.environ.get(name) or unavailable(f"${name}")
