"""A made-up system that uses every part of a description. docs/adding-a-system.md points here."""

import posixpath

from patchbot.recipes.core.description import Checksum, Customs, Description, Licence, ListedPatch, Source
from patchbot.recipes.core.reading import labelled, read_described
from patchbot.recipes.dialects.bsdmake import BsdMake
from patchbot.recipes.patchfiles import load_patch
from patchbot.series import Tolerance

CUSTOMS = Customs(tolerance=Tolerance(fuzz=0), subject="{name}: update to {new}")


def read(tree, paths, entry):
    return read_described(tree, labelled(paths, posixpath.basename), entry, describe, lambda *_: True)


def describe(tree, path, entry):
    make = BsdMake(tree, entry.variables, defaults={"FOLDER": "patches"})
    make.read(make.open(path), find=lambda *_: None)
    folder = make["FOLDER"].text

    def checksums(variable):
        return [Checksum("sha256", make[variable].span)] if variable in make else []

    def listed(name):
        file, sums = f"{folder}/{name.text}", checksums(f"SUM.{name.text}")
        item = name.span or name.spans[0]
        removal = [item.list_item(), *(checksum.span.whole_lines() for checksum in sums)]
        return ListedPatch(load_patch(tree, name.text, file), file, removal, sums)

    source = Source(
        urls=make.get("URL").words(),
        checksums=checksums("SUM"),
        git=make.get("GIT"),
        commit=make.get("COMMIT"),
        made_by=make.get("MADE_BY").text,
    )
    for platform in make.get("PLATFORMS").text.split() or [""]:
        yield Description(
            version=make["VERSION"],
            sources=[source],
            patches=[listed(name) for key in ("PATCHES", f"PATCHES.{platform}") for name in make.get(key).words()],
            customs=CUSTOMS,
            owned=[folder],
            versioned=[path, folder],
            revision="REVISION",
            reset={make["REVISION"].span: "1"} if "REVISION" in make else {},
            licences=[Licence("COPYING", checksums("LICENCE"), last_line=2)] if "LICENCE" in make else [],
            part=platform,
        )
