"""The releases of a recipe that may compute their addresses in any way, as easyconfigs and Makefiles do.

The recipe is read a second time with a probe for its version, and wherever the probe turns up, the version goes.
"""

import re
from itertools import count

from patchbot.templates import expand, version_parts


def probe_for(version: str) -> str:
    """A version of the same shape, whose numbers occur nowhere else."""
    numbers = count(73_001)
    return re.sub(r"\d+", lambda _: str(next(numbers)), version)


def template_of(pinned: str, probed: str, version: str, probe: str | None = None) -> str | None:
    """The template behind an address or tag, given it for `version` and for its probe. None where none fits."""
    template = probed
    for placeholder, value in version_parts(probe or probe_for(version)).items():
        if value != version_parts(version)[placeholder]:
            template = template.replace(value, f"{{{placeholder}}}")
    return template if expand(template, version) == pinned != probed else None
