"""Mails, and parts of mails, whose bodies are quoted-printable or base64. Only `git am` decodes them."""

import binascii
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from patchbot import lazy
from patchbot.diff.mailbox import FROM_LINE, boundaries
from patchbot.errors import BadPatchError

DECLARATION = lazy.regex(
    rb"(?im)^Content-Transfer-Encoding:[ \t]*(quoted-printable|base64)[ \t]*(\r?\n)(?:[^\r\n].*\n){0,200}+\r?\n"
)
ESCAPE = lazy.regex(rb"=(?:\n|([0-9A-Fa-f]{2}))")
# People decode a mail and leave its header as it was. These show that a body is no longer encoded.
NEVER_IN = {
    "quoted-printable": lazy.regex(rb"=(?!\r?\n|[0-9A-F]{2})"),
    "base64": lazy.regex(rb"[^A-Za-z0-9+/=\s]"),
}
BASE64_BYTES_A_LINE = 57


class Body(NamedTuple):
    start: int
    content: bytes
    encoding: str
    newline: bytes

    @property
    def is_encoded(self) -> bool:
        return not NEVER_IN[self.encoding].search(self.content)

    def decoded(self) -> bytes:
        content = self.content.replace(b"\r\n", b"\n")
        if self.encoding == "quoted-printable":
            # As git does it: binascii would also turn a stray `==` into `=`.
            text = ESCAPE.sub(lambda found: binascii.unhexlify(found[1] or b""), content)
        else:
            try:
                text = binascii.a2b_base64(b"".join(content.split()), strict_mode=True)
            except binascii.Error as error:
                raise BadPatchError("it is a mail whose base64 encoding is damaged") from error
        return text if text.endswith(b"\n") else text + b"\n"

    def encoded(self) -> bytes:
        content = self.content
        if self.encoding == "quoted-printable":
            text = b"\n".join(binascii.b2a_qp(line, istext=False) for line in content.split(b"\n"))
        else:
            starts = range(0, len(content), BASE64_BYTES_A_LINE)
            text = b"".join(binascii.b2a_base64(content[at : at + BASE64_BYTES_A_LINE]) for at in starts) + b"\n"
        return text.replace(b"\n", self.newline)


def bodies(content: bytes) -> Iterator[Body]:
    """Those that their headers declare to be encoded."""
    if b"ncoding:" not in content and b"NCODING:" not in content:  # Far quicker than the pattern.
        return
    ends = re.compile(b"(?m)" + b"|".join([FROM_LINE, *(b"^" + re.escape(line) for line in boundaries(content))]))
    position = 0
    while declared := DECLARATION.search(content, position):
        end = ends.search(content, declared.end())
        position = end.start() if end else len(content)
        yield Body(declared.end(), content[declared.end() : position], declared[1].decode().lower(), declared[2])


def decoded(content: bytes) -> bytes:
    """The headers stay, and so tell `encoded` what to do."""
    return _with_bodies(content, Body.decoded)


def encoded(content: bytes, like: bytes) -> bytes:
    """Undoes `decoded`. A body that `like` has too keeps the bytes that it has there."""
    known = {(body.encoding, body.decoded()): body.content for body in bodies(like)}
    return _with_bodies(content, lambda body: known.get((body.encoding, body.content)) or body.encoded())


def _with_bodies(content: bytes, change: Callable[[Body], bytes]) -> bytes:
    parts, done = [], 0
    for body in bodies(content):
        parts += [content[done : body.start], change(body)]
        done = body.start + len(body.content)
    return b"".join([*parts, content[done:]])
