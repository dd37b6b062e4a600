from tests.recipes.easybuild_and_pkgsrc import OLD
from tests.recipes.easybuild_and_pkgsrc import patch as plain_patch

PATH = "utils/demo"
RULES = "include $(INCLUDE_DIR)/package.mk\n"
HOSTILE = {
    "utils/demo/Makefile": "".join(f"A{n}=$(A{n + 1})$(A{n + 1})\n" for n in range(40)) + f"PKG_VERSION:=$(A0)\n{RULES}"
}
NUMBERS = {"fuzzy": "010", "same": "020", "taken": "100"}


def patch(path):
    """As quilt writes it, with the line that diff takes for a function's."""
    return plain_patch(path).replace(" @@\n", f" @@ {OLD[path].splitlines()[3]}\n")


def files(release, patches):
    makefile = f"""include $(TOPDIR)/rules.mk

PKG_NAME:=demo
PKG_VERSION:={release.version}
PKG_RELEASE:={1 if release.is_new else 3}

PKG_SOURCE:=$(PKG_NAME)-$(PKG_VERSION).tar.gz
PKG_SOURCE_URL:={release.site}/
PKG_HASH:={release.digest("sha256")}

{RULES}
$(eval $(call BuildPackage,demo))
"""
    names = {f"{PATH}/patches/{NUMBERS[stem]}-{stem}.patch": text for stem, text in patches.items()}
    return {f"{PATH}/Makefile": makefile, **names}
