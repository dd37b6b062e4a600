"""Projects that change how they write the date in their tags."""

import pytest

from patchbot.settings import ReleaseSettings
from tests.upstream.sources import upstream
from tests.upstream.test_choice import released

__all__ = ["released"]


@pytest.mark.parametrize("template", [None, "{version}"])
@pytest.mark.parametrize(
    ("tags", "pin", "newest", "named"),
    [
        ("2023.12.01 20240101 2024.02.01", "20240101", "20240101", "2024.02.01"),
        ("20240101 20240115 2024-02-01", "20240101", "20240115", "2024-02-01"),
        ("202401 2024.2", "202401", "202401", "2024.2"),
        ("2024.01.01 20240201", "2024.01.01", "2024.01.01", "20240201"),
        ("20240101 2024.02.01", "2024.02.01", "2024.02.01", None),
        ("20240101 2024.02.01 20240301", "20240101", "20240301", None),
    ],
)
def test_a_later_date_in_another_form_is_named_and_can_be_taken(released, template, tags, pin, newest, named):
    source = upstream(git=released(tags).url, tag=template)
    assert source.newest(pin, ReleaseSettings()) == newest
    assert source.notes == ([f"Passed over {named} (a date in another form)."] if named else [])
    if named:
        assert (source.is_older(named, pin), source.is_older(pin, named)) == (False, True)
