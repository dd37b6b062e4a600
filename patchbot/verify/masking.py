"""Takes secrets out of a build's log, which may end up in a public pull request."""

import os
import re

from patchbot.verify.command import SECRET_NAME

MASK = "***"
SHORTEST_SECRET = 6
SECRET_WORD = (
    r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret)[_-]?key|_auth|_pass|_pwd)"
)
VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s&]+)"""
SHAPES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^/\s]+(?=@)",
        r"((?:authorization|cookie|private-token|x-api-key)[\"']?[ \t]*[:=][ \t]*)[^\n]+",
        r"(\b(?:bearer|basic)[ \t]+)(?=[a-z]*[^a-z\s])[\w.~+/=-]{12,}",
        rf"({SECRET_WORD}(?:_\w{{1,30}})?[\"']?[ \t]*(?:=(?!=)|:(?![:\d]))[ \t]*){VALUE}",
        rf"(--[\w-]{{0,30}}{SECRET_WORD}[ \t]+|\bpassword[ \t]+(?=\S*[^a-z\s.,]))(?!-){VALUE}",
        r"((?<!\S)(?:-u|--user)[ \t=]*[\"']?[^\s:]{1,100}:)\S+",
        r"(\b(?:mysql\w*|mariadb|sshpass|login)(?= )[^\n]{0,200}? (?-i:-p) ?)\S+",
        r"()\b(?:gh[pousr]_|github_pat_|glpat-|glcbt-|npm_|pypi-|xox[abpr]-|(?-i:AKIA|eyJ))[\w.-]{16,}",
        r"(?m)^()[a-z0-9+/]{64,76}={0,2}$(?<![0-9a-f]{64})",  # A line of a key file.
    )
]


def masked(log: str) -> str:
    """What looks like a credential, and the value of each variable here that is named like one or holds a login."""
    for secret in sorted(_known_secrets(), key=len, reverse=True):
        log = log.replace(secret, MASK)
    for shape in SHAPES:
        log = shape.sub(rf"\g<1>{MASK}", log)
    return log


def _known_secrets() -> set[str]:
    named = {
        value
        for name, value in os.environ.items()
        if SECRET_NAME.search(name)
        and not re.search("AUTHOR(?!IZ)|^GIT_CONFIG_KEY", name)
        and not value.startswith("/")
    }
    logins = {found for value in os.environ.values() for found in re.findall(r"://[^/\s:]*:([^/\s]+)@", value)}
    lines = (line.strip() for value in named | logins for line in value.splitlines())
    return {line for line in lines if len(line) >= SHORTEST_SECRET}
