#!/usr/bin/env python3
"""Changes or adds one line of code in each patch that comes out upstreamed. Fails where one is still dropped."""

import argparse
import os
import random
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from patchbot.cli.project import open_project
from patchbot.diff import Line, parse
from patchbot.diff.writer import written
from patchbot.engine import carry
from patchbot.engine.language import language_of
from patchbot.report import Status
from patchbot.upstream import open_upstream

WORD = re.compile(rb"[A-Za-z_]\w+")


def mutants(content: bytes, chance: random.Random) -> Iterator[bytes]:
    parsed = parse(content)
    code = [
        (diff, hunk, index)
        for diff in parsed.files
        for hunk in diff.hunks
        for index, line in enumerate(hunk.lines)
        if line.op == "+"
        and WORD.search(line.text)
        and not language_of(diff.new.name or "").is_comment(line.text.strip())
    ]
    for adds in (False, True) if code else ():
        diff, hunk, index = chance.choice(code)
        lines = list(hunk.lines)
        word = chance.choice(list(WORD.finditer(text := lines[index].text)))
        other = text[: word.end()] + b"2" + text[word.end() :]
        lines[index : index + (not adds)] = [Line("+", other.rstrip(b"\n") + b"\n" if adds else other)]
        yield content.replace(hunk.raw, written(replace(hunk, lines=tuple(lines)), diff, False).raw, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each with a patchbot.yaml")
    chance, tried, dropped = random.Random(0), 0, 0
    for folder in [folder.absolute() for folder in parser.parse_args().folders]:
        os.chdir(folder)
        project = open_project()
        for tracked in project.series:
            series = tracked.series
            upstream = open_upstream(series.upstream, project.context.tree, project.context.access)
            to = upstream.newest(series.version, tracked.entry.releases)
            for number, report in enumerate(carry(series, to, upstream).patches):
                for content in mutants(report.patch.content, chance) if report.status is Status.UPSTREAMED else ():
                    patches = (*series.patches[:number], replace(report.patch, content=content))
                    tried += 1
                    if carry(replace(series, patches=patches), to, upstream).patches[-1].dropped:
                        dropped += 1
                        print(f"Still dropped: {series.name} {report.patch.name}")
    print(f"{tried} changed patches, {dropped} still dropped")
    raise SystemExit(bool(dropped))


if __name__ == "__main__":
    main()
