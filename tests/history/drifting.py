"""Five releases, and a patch for each thing that can happen on the way."""

from tests.cli.packaging import OLD, diff, entry, settings

MARKUP = "<img src=x onerror=alert(1)>"


def replaced(text, number, by):
    assert f"default_{number}\n" in text
    return text.replace(f"default_{number}\n", f"{by}\n")


V1_1 = "# One\n# Two\n" + OLD
V1_2 = replaced(replaced(V1_1, 8, "near"), 20, "the_fix(20)")
V1_3 = replaced(V1_2, 30, f"default_30 {MARKUP}")
V1_4 = "# Three\n" + V1_3
FILES = {
    **{f"up/1.{minor}/f.txt": text for minor, text in enumerate([OLD, V1_1, V1_2, V1_3, V1_4])},
    **{f"up/1.{minor}/still.txt": "as it was\n" for minor in range(5)},
    "patches/series": "still.patch\ndrifts.patch\ntaken.patch\nbreaks.patch\n",
    "patches/still.patch": diff("as it was\n", "ours\n", "still.txt"),
    "patches/drifts.patch": diff(OLD, replaced(OLD, 5, "ours")),
    "patches/taken.patch": diff(OLD, replaced(OLD, 20, "the_fix(20)")),
    "patches/breaks.patch": diff(OLD, replaced(OLD, 30, "our_choice")),
    **settings(entry(version='"1.0"')),
}
