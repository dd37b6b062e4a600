import pytest

from tests.cli.packaging import Repository, entry, settings
from tests.history.drifting import FILES


def drift(series):
    return {
        patch["name"]: [(release["status"], release["offset"], release["fuzz"]) for release in patch["releases"]]
        for patch in series["patches"]
    }


def test_each_release_is_carried_from_the_one_before(project):
    before = project.files()

    ran = project.run("history", "--json")

    (series,) = ran.series
    clean, conflict = ("clean", 0, 0), ("conflict", None, None)
    assert (ran.status, series["releases"]) == (1, ["1.0", "1.1", "1.2", "1.3", "1.4"])
    assert drift(series) == {
        "still.patch": [clean] * 5,
        "drifts.patch": [clean, ("offset", 2, 0), ("fuzz", 0, 1), clean, ("offset", 1, 0)],
        "taken.patch": [clean, ("offset", 2, 0), ("upstreamed", None, None)],
        "breaks.patch": [clean, ("offset", 2, 0), clean, conflict, conflict],
    }
    assert [(patch["broke_at"], patch["absorbed_at"], patch["cost"]) for patch in series["patches"]] == [
        (None, None, 0),
        (None, None, 4),
        (None, "1.2", 1),
        ("1.3", None, 13),
    ]
    assert series["costliest"] == ["breaks.patch", "drifts.patch", "taken.patch"]
    assert project.files() == before


def test_table(project):
    assert project.run("history").out == (
        "demo 1.0 -> 1.4: 4 patches, 5 releases\n"
        "\n"
        "Patch         1.0  1.1  1.2  1.3  1.4\n"
        "still.patch     ·    ·    ·    ·    ·\n"
        "drifts.patch    ·   +2   ~1    ·   +1\n"
        "taken.patch     ·   +2    ✓\n"
        "breaks.patch    ·   +2    ·    ✕    ✕\n"
        "\n"
        "· clean   +12 offset   ~1 fuzz   ✓ upstreamed   ✕ conflict\n"
        "\n"
        "Broke or was absorbed\n"
        "  taken.patch: absorbed at 1.2\n"
        "  breaks.patch: broke at 1.3\n"
        "\n"
        "Costliest to carry\n"
        "  breaks.patch: 13 (1 break, 1 still failing, 1 offset)\n"
        "  drifts.patch: 4 (1 fuzz, 2 offset)\n"
        "  taken.patch: 1 (1 offset)\n"
        "\n"
    )


def test_a_range(project):
    ran = project.run("history", "--from", "1.1", "--to", "1.2", "--json")

    assert (ran.status, ran.series[0]["releases"]) == (0, ["1.1", "1.2"])


def test_releases_before_the_pin_are_measured_from_it_and_cost_nothing(project):
    project.write({"up/0.9/f.txt": FILES["up/1.3/f.txt"], "up/0.9/still.txt": "as it was\n"})
    (from_the_pin,) = project.run("history", "--json").series

    (series,) = project.run("history", "--from", "0.9", "--json").series

    assert [fates[0][0] for fates in drift(series).values()] == ["clean", "fuzz", "upstreamed", "conflict"]
    for patch in series["patches"]:
        del patch["releases"][0]
    assert series["patches"] == from_the_pin["patches"]
    assert "before the pinned 1.0" in project.run("history", "--from", "0.9", "--to", "0.9", "--html", "map.html").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--from", "0.9"], "0.9"),
        (["--from", "1.3", "--to", "1.2"], "backwards"),
        (["--to", "1.7"], "1.7"),
        (["--html", "missing/map.html"], "no folder missing"),
    ],
)
def test_wrong_usage(project, options, message):
    ran = project.run("history", *options)

    assert ran.status == 2
    assert message in ran.err


def test_a_conflict_that_upstream_takes_back_is_carried_on(project):
    project.write({"up/1.4/f.txt": FILES["up/1.2/f.txt"]})

    ran = project.run("history", "--json")

    assert ran.status == 0
    assert [status for status, _, _ in drift(ran.series[0])["breaks.patch"][-2:]] == ["conflict", "clean"]


def test_one_series_failing_does_not_stop_the_others(project):
    project.write(settings(entry(version='"1.0"'), entry("lost", "nowhere")))

    ran = project.run("history", "--json", "--jobs=1", "--html", "map.html")

    assert [bool(series["error"]) for series in ran.series] == [False, True]
    assert "lost could not be checked" in project.read("map.html")


def test_a_branch_as_an_early_warning(project, tmp_path):
    upstream = Repository(tmp_path / "upstream").write({"still.txt": "as it was\n"})
    for version in ("1.0", "1.1"):
        upstream.write({"f.txt": FILES[f"up/{version}/f.txt"]}).commit().git("tag", f"v{version}")
    upstream.write({"f.txt": FILES["up/1.3/f.txt"]}).commit()
    project.write(settings(entry(version='"1.0"', upstream=f'{{git: "{upstream.root.as_uri()}"}}')))

    (series,) = project.run("history", "--to", "main", "--json").series

    assert (series["releases"], series["patches"][-1]["broke_at"]) == (["1.0", "1.1", "main"], "main")


def test_a_range_may_be_given_by_its_tags(project, tmp_path):
    upstream = Repository(tmp_path / "upstream")
    for version in ("1.0", "1.1", "1.2", "1.3"):
        upstream.write({"f.txt": FILES[f"up/{version}/f.txt"]}).commit().git("tag", f"v{version}")
    project.write(settings(entry(version='"1.0"', upstream=f'{{git: "{upstream.root.as_uri()}"}}')))

    assert project.run("history", "--from", "v1.1", "--to", "v1.2", "--json").series[0]["releases"] == ["1.1", "1.2"]


def test_each_patch_has_one_line_that_fits_a_narrow_terminal(project, monkeypatch):
    name = "0001-" + "long-" * 20 + "end.patch"
    project.write({f"patches/{name}": project.read("patches/drifts.patch"), "patches/series": f"{name}\n"})
    monkeypatch.setattr("patchbot.render.terminal.UNWRAPPED", 50)

    lines = project.run("history").out.splitlines()

    assert max(map(len, lines)) <= 50
    assert [line.startswith("0001-long") and "d.patch " in line for line in lines if "…" in line] == [True, True]


def test_commits_get_narrow_columns(project, tmp_path, monkeypatch):
    upstream, commits = Repository(tmp_path / "upstream"), []
    for version in ("1.0", "1.1"):
        commits.append(upstream.write({"f.txt": FILES[f"up/{version}/f.txt"]}).commit().git("rev-parse", "@").strip())
    source = f'{{git: "{upstream.root.as_uri()}", branch: main}}'
    project.write(settings(entry(version=f'"{commits[0]}"', upstream=source)))
    monkeypatch.setattr("patchbot.render.terminal.UNWRAPPED", 50)

    lines = project.run("history").out.splitlines()

    assert [line.split()[1:] for line in lines if line.startswith("Patch ")] == [[commit[:7] for commit in commits]]
