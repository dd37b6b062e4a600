"""One small project in two releases, with a patch for each fate, for easyconfigs and Makefiles to package."""

import hashlib

from tests.cli.packaging import diff
from tests.upstream.sources import Server, tar


def numbered(word):
    return "".join(f"{word}_{number} = default_{number}\n" for number in range(1, 31))


OLD = {"fuzzy.c": numbered("fuzzy"), "taken.c": numbered("taken"), "src/same_file.c": numbered("same")}
NEW = OLD | {
    "fuzzy.c": "// A heading\n" + OLD["fuzzy.c"].replace("default_5\n", "changed\n"),
    "taken.c": OLD["taken.c"].replace("default_8\n", "ours\n"),
}


def patch(path):
    return diff(OLD[path], OLD[path].replace("default_8\n", "ours\n"), path)


def archive(version, files, name="demo"):
    return tar({f"{name}-{version}/{path}": content.encode() for path, content in files.items()})


ARCHIVES = {"1.9": archive("1.9", OLD), "1.10": archive("1.10", NEW)}


def serve_releases(tmp_path):
    server = Server(tmp_path)
    server.pages |= {f"/demo-{version}.tar.gz": content for version, content in ARCHIVES.items()}
    yield server
    server.stop()


def sha256(content):
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def settings(path, more=""):
    return {"patchbot.yaml": f"series:\n  - name: demo\n    path: {path}\n{more}"}


def said(ran):
    """The output as one line, however the terminal wrapped it."""
    return " ".join((ran.out + ran.err).split())


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").replace("\\  \n", "\\\n").encode(),
    "latin-1": lambda text: text.encode("latin-1"),
}
