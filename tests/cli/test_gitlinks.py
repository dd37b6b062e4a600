from tests.cli.packaging import MOVES

GITLINK = f"""\
diff --git a/vendor b/vendor
index 1111111..2222222 160000
--- a/vendor
+++ b/vendor
@@ -1 +1 @@
-Subproject commit {"1" * 40}
+Subproject commit {"2" * 40}
"""


def test_a_patch_that_moves_a_submodule_says_so_and_keeps_its_bytes(small):
    patch = f"{GITLINK}diff --git a/f.txt b/f.txt\n{MOVES}"

    ran = small.write({"patches/moves.patch": patch}).run("refresh", "--json")

    assert (ran.statuses["moves.patch"], small.read("patches/moves.patch")) == ("broken", patch)
    assert "it changes the submodule vendor" in ran.out
