"""Repositories with pending patches, and what a person does in the work tree."""

from tests.cli.packaging import OLD, Repository, diff, gnu_patch, settings

WORK = ".patchbot/resolve/work"
HEADER = "Description: Use our choice\nAuthor: Packager <packager@example.org>\n\n"


def changed(text, **values):
    for old, new in values.items():
        assert f" {old}\n" in text
        text = text.replace(f" {old}\n", f" {new}\n")
    return text


OURS = changed(OLD, default_12="our_choice(12)", default_25="fine")
NEW = "# A heading\n" + changed(OLD, default_12="rewritten(1, 2)", default_35="reworked(3, 5)")
PATCHES = {
    "settled.patch": diff(OLD, changed(OLD, default_3="early")),
    "conflict.patch": HEADER + diff(OLD, OURS),
    "blocked.patch": diff(OURS, changed(OURS, fine="finer")),
    "second.patch": diff(OLD, changed(OLD, default_35="our_second")),
}


def packaged(folder, patches=PATCHES, old=(), new=()):
    """A repository that a refresh has moved to 1.10."""
    project = Repository(folder).write({f"patches/{name}": content for name, content in patches.items()})
    for version, files in {"1.9": {"f.txt": OLD, **dict(old)}, "1.10": {"f.txt": NEW, **dict(new)}}.items():
        project.write({f"up/{version}/{path}": content for path, content in files.items()})
    project.write(settings() | {"patches/series": "".join(f"{name}\n" for name in patches)}).run("refresh")
    return project.commit()


def opened(project, *options):
    ran = project.run("resolve", *options)
    assert str(project / WORK) in ran.out, ran
    return Repository(project / WORK)


def choose(work, line, path="f.txt"):
    before, _, rest = work.read(path).partition("<<<<<<<")
    work.write({path: before + line + rest.partition(">>>>>>>")[2].partition("\n")[2]})


def built(project):
    """What GNU patch makes of the release, which it must do without offset or fuzz."""
    build = Repository(project.root.with_name("build"))
    release = project / "up/1.10"
    build.write({path.relative_to(release): path.read_bytes() for path in release.rglob("*") if path.is_file()})
    for name in project.read("patches/series").split():
        assert "Hunk" not in gnu_patch(build.root, project / "patches" / name)
    return build
