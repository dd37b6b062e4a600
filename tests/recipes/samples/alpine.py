import hashlib

PATH = "main/demo"
HOSTILE = {f"{PATH}/APKBUILD": "a=x\n" + "a=$a$a\n" * 60}


def files(release, patches):
    listed = "".join(f"\t{stem}.patch\n" for stem in patches)
    sums = "".join(f"{hashlib.sha512(text.encode()).hexdigest()}  {stem}.patch\n" for stem, text in patches.items())
    return {
        f"{PATH}/APKBUILD": f"pkgname=demo\npkgver={release.version}\npkgrel={0 if release.is_new else 3}\n"
        f'source="{release.site}/$pkgname-$pkgver.tar.gz\n{listed}\t"\n\n'
        "# secfixes:\n#   1.9-r1:\n#     - CVE-2030-0001\n\n"
        'package() {\n\tmake DESTDIR="$pkgdir" install\n}\n\n'
        f'sha512sums="\n{release.digest("sha512")}  demo-{release.version}.tar.gz\n{sums}"\n',
        **{f"{PATH}/{stem}.patch": text for stem, text in patches.items()},
    }
