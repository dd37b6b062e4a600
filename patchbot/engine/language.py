"""The little that the engine knows of languages: one table, and the shapes of lines that they have in common."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache, cached_property

from msgspec import Struct

from patchbot import lazy


class Kind(Enum):
    BRACED = auto()
    SCRIPT = auto()
    DATA = auto()
    PROSE = auto()
    UNKNOWN = auto()


class Language(Struct, frozen=True, dict=True):
    kind: Kind
    files: str
    """Endings, and whole names in lower case."""
    comments: tuple[bytes, ...]
    strings: tuple[bytes, ...]
    """Each pattern starts with a plain byte, so that a search skips ahead quickly."""
    blocks: tuple[bytes, bytes] = (rb"(?!)", rb"(?!)")
    """How lines start that open and close a block without brackets."""
    imports: bytes | None = None
    """Finds the files that one takes names from. Without it, files of the language share their names."""
    name: bytes = rb"(?:\$[{(]?|(?<![/.]))\b[A-Za-z_]\w*"
    section: bytes | None = None
    """How a line starts that heads all down to the next such line, if that is not only `[name]`."""
    minds_indentation: bool = False
    wraps_freely: bool = False
    """Spaces and line breaks between its tokens mean nothing."""
    only_declares: bool = False
    """Nothing runs outside its functions."""

    @property
    def is_code(self) -> bool:
        return self.kind not in (Kind.DATA, Kind.PROSE)

    @cached_property
    def comment(self) -> re.Pattern[bytes]:
        return re.compile(b"|".join(self.comments), re.DOTALL)

    @cached_property
    def comment_or_string(self) -> re.Pattern[bytes]:
        return re.compile(b"|".join(self.comments + self.strings), re.DOTALL)

    @cached_property
    def block(self) -> re.Pattern[bytes]:
        opening, closing = self.blocks
        one_line = rb"(?![^\n]*[; ](?:%s)\b)" % closing
        return re.compile(rb"\n[ \t]*+(?:(?P<open>%s)%s|(?P<close>%s)|%s)\b" % (opening, one_line, closing, ELSE))

    def code_of(self, content: bytes) -> bytes:
        """Without comments, and with nothing in its strings but the variables that they expand."""

        def masked(found: re.Match[bytes]) -> bytes:
            if self.comment.match(content, found.start()):
                return b" " + b"\n" * found[0].count(b"\n")
            return b'"%s"' % b" ".join(EXPANDED.findall(found[0])).translate(None, b"{(") if self.is_code else found[0]

        return self.comment_or_string.sub(masked, content)

    def without_comments(self, key: bytes) -> bytes:
        return self.comment_or_string.sub(lambda one: b"" if self.comment.match(key, one.start()) else one[0], key)

    def is_comment(self, key: bytes) -> bool:
        """By the look of one line. `Syntax` also knows the lines above."""
        return not self.code_of(key).strip() or (self.kind is Kind.BRACED and key[:2] in (b"*", b"* ", b"*\t", b"*/"))

    def is_remark(self, key: bytes) -> bool:
        """Whether a comment is only for the source's readers. Scripts print theirs, and settings ship with theirs."""
        is_manual = self.comments is POD and not key.startswith(b"#")
        return self.wraps_freely and not (is_manual or FOR_A_TOOL.match(key))

    def names_in(self, code: bytes) -> set[bytes]:
        """A variable that a script expands keeps its `$`, which tells it from a word that is spelt the same."""
        return {name.translate(None, b"{(") for name in re.findall(self.name, code)} - KEYWORDS

    def declares(self, code: bytes, name: bytes) -> bool:
        """A guess from the shape of the text around the name."""
        marked = NAME.sub(lambda found: b"\0" if found[0] == name else found[0], code)
        marked = marked if name.replace(b"_", b"").isalnum() else code.replace(name, b"\0")
        # A function's type may be on the line above, or its brace on the line below.
        if re.match(rb"\0\s*\([^;]*$" if self is C else rb"\0 ?\(\)$", marked) and (self is C or not self.wraps_freely):
            return True
        return re.search(DECLARATION if self.kind is Kind.BRACED else BINDING, marked) is not None


def _until(opening: bytes, closing: bytes) -> bytes:
    return rb"%s.*?(?:%s|\Z)" % (opening, closing)


DOUBLE, SINGLE = rb'"(?:[^"\\\n]++|\\.)*+"?', rb"'(?:[^'\\\n]++|\\.)*+'"
LONG_DOUBLE, BACKTICKS = rb'"(?:[^"\\]++|\\.)*+"?', rb"`(?:[^`\\]++|\\[^`]|\\`(?![,)\n]))*+\\?`?"
QUOTES = (DOUBLE, SINGLE)
TRIPLE = (_until(b'"""', b'"""'), _until(b"'''", b"'''"), *QUOTES)
HERE = _until(rb"<<(?<!<<<)[-~]?(?: *['\"\\]| (?=[A-Z_]+\s))?(?P<tag>[A-Za-z_]\w*+)(?!\))", rb"\n[ \t]*(?P=tag)\b")
REGEX = rb"/(?:(?<=[(,=:!&|]/)|(?<=[(,=:&|~] /))(?:[^/\\\n\[]++|\\.|\[[^\]\n]{0,200}\]){1,200}+/"
LONG_BRACKETS, RAW = _until(rb"\[=*\[", rb"\]=*\]"), _until(rb'"(?<=R")\w*\(', rb'\)\w*"')
LONG_SINGLE, DASHES = rb"'[^']*'?", rb"--[^\n]*"
STARS, MARKUP = rb"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?", _until(b"<!--", b"-->")
SLASHES, HASH, DNL = (STARS, rb"//[^\n]*"), rb"#(?<![^\s;\[]#)[^\n]*", rb"dnl\b(?<!\wdnl)[^\n]*"
POD = (HASH, _until(rb"=(?<![^\n]=)[a-z]", rb"\n=(?:cut|end)\b"), rb"__END__(?<=\n__END__).*")
ANY_COMMENT = (
    *(
        _until(rb"%s(?<!\S..)" % one, other)
        for one, other in map(bytes.split, (rb"/\* \*/", rb"\(\* \*\)", b"{- -}", rb"\#\| \|\#", b"<# #>", b"#= =#"))
    ),
    *(MARKUP, rb"#(?<!\S#)(?!\s*(?:if|el|endif|define|include))[^\n]*", rb"//(?<!\S//)[^\n]*"),
)
ELSE = rb"[#.%!@]?[ \t]*el(?:se|s?e?if\w*)"
CPP = (rb"#[ \t]*if\w*", rb"#[ \t]*endif")
SHELL = (rb"(?:if|case|for|while|until)(?! ?\((?![^\n]*\b(?:then|do)\b))", rb"fi|esac|done")
IF = (rb"(?i:[#.%!]?[ \t]*(?:if(?:n?(?:eq|def|arch))?|foreach))|define", rb"(?i:[#.%!]?[ \t]*end(?:if|foreach|ef))|fi")
END = (rb"if|unless|while|until|case|for|def|class|module|begin|[^\n#]*\b(?:do(?= *[|\n])|function)", b"end")
TAGS = (rb"<\w++(?![^\n]*(?:/>|</))", rb"</\w+")
TEMPLATE = (rb"\{[{%]-? *(?:if|for|range|with)|<If\w+", rb"\{[{%]-? *end\w*|</If\w+")
STANZA = rb"(?:FROM|Host|Match|Package:|%(?:package|files|prep|build|install|check|pre|post)(?:un)?)\s"
ANY_IF = (IF[0] + b"|" + TEMPLATE[0], IF[1] + b"|" + TEMPLATE[1])
SQL = (rb"(?i:if\b(?=[^\n]*\bthen\b)|while\b(?=[^\n]*\b(?:do|loop)\b))", rb"(?i:end (?:if|while|loop))")
INCLUDE = rb'include[ \t]*["<][./]*([^">\n]+)'
REQUIRE = rb"""(?:from|require) ?\(?['"]\.[./]*([^'"\n]+?)(?:\.\w+)?['"]"""
IMPORT = rb"(?m)^[ \t]*(?:from|import) +\.*([\w.]+)"
WORD = rb"\b[A-Za-z_]\w*"
NAME = lazy.regex(WORD)


def _braced(files: str, *strings: bytes, imports: bytes | None = None, runs: bool = False) -> Language:
    strings = (*strings, *QUOTES)
    return Language(Kind.BRACED, files, SLASHES, strings, CPP, imports, WORD, wraps_freely=True, only_declares=not runs)


HEADERS = (".h", ".hh", ".hpp", ".cuh")
C = _braced(".c .cc .cpp .cxx .cu .m .y " + " ".join(HEADERS), RAW, rb"<(?<=include <)[^>\n]*>", imports=INCLUDE)
UNKNOWN = Language(Kind.UNKNOWN, "", ANY_COMMENT, (HERE, *TRIPLE), ANY_IF, section=STANZA, minds_indentation=True)
LANGUAGES = (
    C,
    _braced(".java .kt .scala .cs .swift .groovy .gradle .dart .zig .proto", *TRIPLE[:2]),
    _braced(".js .mjs .cjs .jsx .ts .mts .cts .tsx", BACKTICKS, REGEX, imports=REQUIRE, runs=True),
    _braced(".dts .dtsi .dtso", imports=INCLUDE),
    _braced(".go", _until(b"`", b"`")),
    _braced(".rs", _until(rb'r#+"', b'"#'), rb'r(?<!\wr)"[^"]*"', LONG_DOUBLE, rb"'\w+\b(?!')"),
    _braced(".php", _until(rb"<<<['\"]?(?P<tag>\w+)", rb"\n[ \t]*(?P=tag)\b"), _until(rb"\?>", rb"<\?"), runs=True),
    Language(Kind.BRACED, ".pl .pm .t", POD, (HERE, REGEX, *QUOTES), name=WORD, wraps_freely=True),
    Language(Kind.SCRIPT, ".py .pyx .pyi", (rb"#[^\n]*",), TRIPLE,
             imports=IMPORT, name=WORD, minds_indentation=True, wraps_freely=True),
    Language(Kind.SCRIPT, ".rb .gemspec rakefile", POD, (HERE, REGEX, *QUOTES), END, name=WORD, wraps_freely=True),
    Language(Kind.SCRIPT, ".lua", (b"--" + LONG_BRACKETS, DASHES), (LONG_BRACKETS, *QUOTES), END, name=WORD),
    Language(Kind.SCRIPT, ".sh .bash .zsh .ksh configure", (HASH,),
             (HERE, rb"\\['\"]", LONG_DOUBLE, LONG_SINGLE), SHELL),
    Language(Kind.SCRIPT, ".ac .m4 configure.in", (HASH, DNL), (HERE, *QUOTES), SHELL),
    Language(Kind.SCRIPT, ".mk .mak .am makefile gnumakefile kbuild", (rb"#(?:\\\n|[^\n])*",), QUOTES, IF,
             name=rb"(?:\$[{(]?|(?<![/.]))\b[A-Za-z_][\w-]*", minds_indentation=True),
    Language(Kind.SCRIPT, ".cmake cmakelists.txt", (b"#" + LONG_BRACKETS, HASH), (LONG_BRACKETS, LONG_DOUBLE), IF,
             name=rb"(?:\$\{)?\b[A-Za-z_][\w.-]*"),
    Language(Kind.SCRIPT, "meson.build", (HASH,), TRIPLE, IF),
    Language(Kind.SCRIPT, "meson.options meson_options.txt", (HASH,), TRIPLE, only_declares=True),
    Language(Kind.SCRIPT, ".sql", (STARS, DASHES), (LONG_SINGLE,), SQL),
    Language(Kind.DATA, ".json", SLASHES, (DOUBLE,)),
    Language(Kind.DATA, ".yaml .yml", (HASH,), QUOTES, TEMPLATE, section=b"---", minds_indentation=True),
    Language(Kind.DATA, ".toml", (HASH,), TRIPLE),
    Language(Kind.DATA, ".ini .cfg .properties .service", (HASH, rb";(?<!\S;)[^\n]*"), (), minds_indentation=True),
    Language(Kind.DATA, ".xml .html .xsl .svg .plist", (MARKUP,), (_until(rb"<!\[CDATA\[", rb"\]\]>"),), TAGS),
    Language(Kind.PROSE, ".md .rst .adoc .texi .texinfo .pod .man .1 .3 .5 .7 .8 readme news changes changelog",
             (MARKUP, rb'\.\\"[^\n]*'), (_until(b"```", b"```"),)),
)  # fmt: skip
BY_FILE = {file: language for language in LANGUAGES for file in language.files.split()}

EXPANDED = lazy.regex(rb"\$[{(]?[A-Za-z_]\w*|(?<=\{)[A-Za-z_]\w*")
TOKEN = lazy.regex(b"|".join(QUOTES) + rb"|[\w\x80-\xff]+|\+\+|--|&&|\S")
WORD_OR_STRING = lazy.regex(rb"(?:%s|%s|\S)+" % QUOTES)
WORDS_ONLY = bytes(byte if bytes([byte]).isalnum() or byte > 127 or byte == ord("_") else 32 for byte in range(256))
KEYWORDS = frozenset(
    b"""and as assert await bool break case char class const continue def default define defined del do done double
    echo elif else end endif enum esac except exit export extern false fi finally float fn for from fun func function
    goto if ifdef ifeq ifndef ifneq import in include inline int is lambda let local long mut my new nil not null or
    override pass print private pub public raise return self short signed sizeof static struct sub switch test then
    this throw true try typedef undef union unsigned val var void volatile while with yield False None NULL True
    """.split()
)
# The shapes of lines, in any language. Each is matched against code, without comments and strings.
CONDITION = lazy.regex(
    rb"(?i)\b(?:(?:els?e?)?if(?:n?(?:eq|def|arch))?|else|unless|switch|case|when|for|foreach|while|until|loop|catch"
    rb"|except|rescue|AS_IF|AS_CASE|AM_COND_IF|m4_if\w*|ifelse)\b|#\[cfg\(|^match\b"
)
JUMP = lazy.regex(
    rb"\b(?:return|continue|break|goto|next|last|exit|throw|raise|die|subdir_done)\b(?! *(?:=|->|\.))|\?;"
    rb"|\bexec [^\d<>=(]"
)
GIVES_UP = lazy.regex(
    rb"(?i)\b(?:throw|raise|die|panic|abort|fatal\w*|exit\w*[ (]+(?!0|\w*(?:ok|success))\w)"
    rb"|\b(?:return|goto)\b(?!.*(?:ok|success)\b) ?\(?[^(]*"
    rb"(?:(?<=[ (])-\w|(?:(?<![a-z])|(?-i:(?=[A-Z])))(?:err|fail(?!\w+\()|bad|inval))"
)
"""A way out with an error."""
FAILS = lazy.regex(GIVES_UP.pattern + rb"|\breturn[ (]+(?-i:NULL|nullptr)|error\w* ?\(")
"""That, or another sign that a block deals with a failure."""
GATE = lazy.regex(rb"(?:if|when|condition):|//go:build|#!\[cfg\(")
"""A condition that opens no block, and holds for the one that it is in."""
FOR_A_TOOL = lazy.regex(
    rb"#!|#cgo|//[/!] |/\*[*!](?:\s|$)"
    rb"|(?://|#|/\*)(?:[a-z]+:| *(?:[#@+]\w|-\*-|[a-z_]+: [\w-]+$|(?i:usage|type|noqa|nolint|eslint)\b))"
)
"""A comment such as `//usage:`, `//go:embed`, `/// Help` or `/** Help */`."""
BOOKKEEPING = lazy.regex(rb"(?i)\W*(?:copyright\b|\$\w+: .* \$)")
RELEASE_NOTES, PROSE_ENDING = r"release[-_]?notes|relnotes|whats[-_]?new", r"\.(?:md|rst|txt|adoc)"
CHANGELOG = lazy.regex(
    rf"(?:^|/)(?:(?:(?=[A-Z]|[\w-]+\.)(?i:change_?log|changes|{RELEASE_NOTES}|news|history)|debian/changelog)"
    rf"(?:[-._][\d.]+)?(?:{PROSE_ENDING})?$|(?:changelog\.d|NEWS\.d|\.changeset|newsfragments)/"
    rf"|(?i:{RELEASE_NOTES}|docs?/releases)/[^/]+{PROSE_ENDING}$)"
)
RELEASES = lazy.regex(
    rb"(?i)unlock|free|close|release|unref|destroy|leave|restore|enable|(?:\b|_)(?:put|end|done|pop)\b"
)
ATTRIBUTE = lazy.regex(rb"@[A-Za-z][\w.]*(?:\(.*)?$|#\[|template ?<|\[\[?[A-Za-z].*\]$|__attribute__[^;{]*$|__\w+$")
"""A decorator, annotation or the like."""
GOES_ON = lazy.regex(rb"(?:[\\,(\[=|?.]|&&|=>|(?<![+*/])[+*%]| [-/<>]|\b(?:and|or|not))$")
FOLLOWS_ON = lazy.regex(rb"\??\.[A-Za-z_]\w*+(?! *=)|&&|\||[?:+] |->|\{$|(?i:and|or)\b")
"""With `GOES_ON`: how a statement shows that it spans lines."""
# In the next two, a NUL stands for the name.
DECLARATION = (
    rb"(?m)(?:#\s*define|\b(?:class|fn|func(?: \([^)]*\))?|function|sub|let|mut|var|val|const|static|type|mod))\s+\0"
    rb"|\b(?:struct|union|enum|interface)\s+\0\s*(?:[{<(]|$)|\b(?:my|our|import|use|const|let|var) [^=;\n]*\0"
    rb"|(?:^|[(,;{])[ \t]*(?!(?:return|else|goto|case|new|await|throw)\b)"
    rb"(?:\w+[ \t]+){0,6}\w[\w<>\[\]]*[ \t]+[*&]*\0\s*[;=,\[()]"
    rb"|^[ \t]*(?:\w+[ \t]+){1,6}[*\w][^();\n]*,[ \t*]*\0\s*[;=,\[]|^[ \t]*\0(?:\s*=\s*\w+)?,?\s*$|\0[\w, ]*:="
    rb"|\b(?:fn|func|function)\b[^{\n]*[(,] *\0|^[ \t]*(?:async )?\0\([^()]*\) \{|exports\.\0 ="
    rb"|^[ \t]+(?:pub )?\0(?:: |[ \t]+)[\w*\[&][^;(=]*$|^\w+ [^(=\n]*::\0\("
)
BINDING = (
    rb"(?m)^[\w, \t@-]*\0[\w, \t]*(?::[^=\n]*|[?!])?=(?!=)|^\0 *:|^[ \t]*\0 *\(\) *\{"
    rb"|&\0|[;&] *\0=|^ \0 +[A-Z]{3}"
    rb"|\b(?:def|class|module|function|define|local|import|for|foreach|read|as|lambda)\b[^\n]*\0"
    rb"|(?i:\b(?:set|option|macro|add_library|add_executable|add_custom_target|find_\w+|AC_SUBST|AC_DEFUN"
    rb"|AM_CONDITIONAL|m4_define) ?\(\s*\[?|create \w+ )\0"
)
DEFINITION = (
    rb"#\s*define\s+(\w+)|(case .+?|default):(?!:)|(\[.+\])$|([\w\"'*|.-]+)\)"
    rb"|(?!(?:static|extern) const \w+[ \t*&]+\w)(?:[\w()]+ ){0,3}?"
    rb"(?:def|class|fn|fun|func|function|sub|struct|enum|type|const|let|var|my|define) +"
    rb"((?:\([^)]*\) )?[$@%]?[\w.:]*\w)"
    rb"|(?i:(?:set|option|macro|function|add_library|add_executable|AC_DEFINE|AC_DEFUN|m4_define) ?\(\[?|create \w+ )"
    rb"(['\w.-]+)|<\w+ [^>]*?\b(?:name|id|key)=(\"[^\"]*\")|<([\w.-]+)>.*</|(when .+)"
    rb"|(?:\(def\w+ |define\(|(?!return)\w+ (?=\w+::\w+\([^;]*$))([\w'\":*-]+)"
    rb"|(\w+) ::|([\w.-]+)[=>~]=\d|([\w.-]+/\S+) v\d"
    rb"|(?:export |pub )?(?P<key>\"[^\"]*\"|'[^']*'|\[[^\]]*\]|[\w.$/%-]+(?:::\w+)*)"
    rb"\s*(?::(?!:)|=>|\??=(?!=)|,$|\(\) *\{)"
    rb"|(?!return|else|goto)(?:[\w<>]+[ \t*&]+){1,6}(\w+)\s*[;=(\[]"
)


@cache
def language_of(path: str) -> Language:
    name = path.rpartition("/")[2].lower()
    stem, dot, ending = name.removesuffix(".in").rpartition(".")
    known = BY_FILE.get(name) or BY_FILE.get(dot + ending)
    return known or (BY_FILE.get(stem, UNKNOWN) if stem in ("makefile", "readme", "changes") else UNKNOWN)


def is_test(path: str) -> bool:
    return re.search(r"(?:^|/)(?:tests?|testsuite|__tests__)/|(?:_test|\.test|unittests?)\.\w+$", path) is not None


def words_in(lines: Iterable[bytes]) -> set[bytes]:
    """Quick and rough: also numbers, keywords and the words of comments."""
    return set(b" ".join(lines).translate(WORDS_ONLY).split())
