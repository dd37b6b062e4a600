"""Checks a release's detached OpenPGP signature with gpgv."""

import base64
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.templates import EXTENSION, EXTENSIONS, expand
from patchbot.tree import Tree, read_file
from patchbot.upstream.access import Access
from patchbot.upstream.archives.members import decompressed
from patchbot.upstream.cache import disk_errors
from patchbot.upstream.downloads import Fetched, fetch
from patchbot.upstream.urls import NotFoundError, printable

ARMOURED_KEY = lazy.regex(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END", re.DOTALL)
SIGNER = lazy.regex(
    r"^\[GNUPG:\] (?P<state>GOOD|EXPKEY|REVKEY)SIG \w*(?P<key>\w{16}) .*\n"
    r"(?:.*\n)*?\[GNUPG:\] VALIDSIG .* (?P<fingerprint>\w+)$",
    re.MULTILINE,
)
# kernel.org signs the tar before it is compressed.
UNCOMPRESSED_SUFFIX = ".tar.sign"


class Signatures(Struct, frozen=True):
    key: str
    template: str | None
    downstream: Tree
    access: Access

    def verify(self, archive: Fetched, version: str) -> str:
        """Says who signed the archive, or raises."""
        keyring = self._keyring()
        signature = self._signature(archive.url, version)
        with disk_errors("run gpgv, which checks signatures"):
            status = run_gpgv(keyring, signature, archive)
        signers = {found["key"]: found for found in SIGNER.finditer(status)}
        # A key may expire after it has signed a release. One that was revoked proves nothing.
        revoked = {key for key, found in signers.items() if found["state"] == "REVKEY"}
        if any(found["state"] == "EXPKEY" for found in signers.values()):
            revoked |= signers.keys() & revoked_keys(keyring)
        if (good := sorted(signers.keys() - revoked)) and "[GNUPG:] BADSIG" not in status:
            return f"a signature by {signers[good[0]]['fingerprint']}"
        archive.forget()
        if revoked:
            raise UsageError(f"{printable(archive.url)} is signed by the key {min(revoked)}, which was revoked")
        if unknown := re.search(r"NO_PUBKEY (\w+)", status):
            raise UsageError(f"{printable(archive.url)} is signed by the key {unknown[1]}, which is not in {self.key}")
        raise UsageError(f"{printable(signature.url)} is not a good signature of {printable(archive.url)}")

    def _keyring(self) -> bytes:
        """gpgv reads only binary keys."""
        content = read_file(self.downstream, self.key)
        if content is None:
            raise UsageError(f"upstream's key {self.key} is missing")
        try:
            return b"".join(map(dearmoured, ARMOURED_KEY.findall(content))) or content
        except ValueError as error:
            raise UsageError(f"upstream's key {self.key} is damaged: {error}") from error

    def _signature(self, archive_url: str, version: str) -> Fetched:
        if self.template:
            extension = next(filter(archive_url.endswith, EXTENSIONS), "")
            return fetch(expand(self.template, version).replace(EXTENSION, extension), self.access)
        usual = [archive_url + suffix for suffix in (".asc", ".sig", ".sign")]
        for url in dict.fromkeys([*usual, re.sub(r"\.tar\.\w+$", UNCOMPRESSED_SUFFIX, archive_url)]):
            if url != archive_url:
                with suppress(NotFoundError):
                    return fetch(url, self.access)
        raise UsageError(f"there is no signature beside {printable(archive_url)}; set upstream's signature to its URL")


def dearmoured(block: bytes) -> bytes:
    """Headers hold a colon, and the checksum starts with an equals sign."""
    lines = [line.strip() for line in block.splitlines()]
    return base64.b64decode(b"".join(line for line in lines if b":" not in line and not re.fullmatch(b"=....", line)))


def run_gpgv(keyring: bytes, signature: Fetched, archive: Fetched) -> str:
    """gpgv's status lines. It runs in an empty home, so it trusts no keys but these."""
    with tempfile.TemporaryDirectory() as home, archive.path.open("rb") as file:
        keys, status = Path(home, "keys.gpg"), Path(home, "status")
        keys.write_bytes(keyring)
        command = ["gpgv", f"--homedir={home}", f"--keyring={keys}", "--status-fd=1", "--", str(signature.path), "-"]
        with (
            status.open("wb") as output,
            suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL) as process,
        ):
            assert process.stdin
            shutil.copyfileobj(
                decompressed(file) if signature.url.endswith(UNCOMPRESSED_SUFFIX) else file, process.stdin
            )
        return status.read_text(errors="replace")


def revoked_keys(keyring: bytes) -> set[str]:
    """Of a key that is both expired and revoked, gpgv tells only that it has expired."""
    with disk_errors("run gpg, which checks keys that have expired"), tempfile.TemporaryDirectory() as home:
        command = ["gpg", f"--homedir={home}", "--batch", "--no-autostart", "--with-colons", "--show-keys"]
        listed = subprocess.run(command, input=keyring, capture_output=True, check=False)
    if not listed.stdout:
        raise UsageError(f"gpg cannot list upstream's keys: {listed.stderr.decode(errors='replace').strip()}")
    return set(re.findall(r"(?m)^[ps]ub:r:\w*:\w*:(\w+):", listed.stdout.decode(errors="replace")))
