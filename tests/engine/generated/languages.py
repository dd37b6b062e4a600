"""How each language writes a block of statements, and the ways in which it can hold a line that does not run.

NAME stands for a block's name and WORD for what a statement does. LINE is a statement with its indentation, and
CODE one without.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    path: str
    block: str
    statement: str
    comments: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    decorator: str | None = None
    file: str = "BLOCKS"
    free_form: bool = False
    """Indentation means nothing."""
    keyed: bool = False
    """A statement may stand only once in a block, and their order means nothing."""


SLASHES = ("    // CODE", "    /* CODE */", "    /*\nLINE\n    */")
BRACES = ("    if (strict) {\n    LINE\n    }", "    if (strict) {\nLINE\n    }", "    if (strict)\n    LINE")
BARE_BRACES = ("    if strict {\n    LINE\n    }", "    if strict {\nLINE\n    }")
HASH = ("    # CODE",)

LANGUAGES = {
    "c": Language(
        "main.c",
        "void NAME(void)\n{\nBODY}\n\n",
        "    WORD(state);",
        SLASHES,
        ('    puts("CODE");', '    puts("\\\nLINE\\\n");'),
        (*BRACES, "#ifdef STRICT\nLINE\n#endif", "#if 0\nLINE\n#endif"),
        free_form=True,
    ),
    "c-switch": Language(
        "options.c",
        "  case NAME:\nBODY    break;\n",
        "    WORD(state);",
        SLASHES,
        conditions=BRACES,
        file="void option(int letter)\n{\n  switch (letter) {\nBLOCKS  }\n}\n",
    ),
    "c-table": Language(
        "table.c",
        '  {\n    .name = "NAME",\nBODY  },\n',
        "    .WORD = 1,",
        SLASHES,
        conditions=("#ifdef STRICT\nLINE\n#endif",),
        file="static const struct command commands[] = {\nBLOCKS};\n",
        keyed=True,
    ),
    "python": Language(
        "main.py",
        "def NAME(state):\nBODY    return state\n\n\n",
        "    WORD(state)",
        HASH,
        ('    """\nLINE\n    """', "    text = '''\nLINE\n    '''"),
        ("    if strict:\n    LINE",),
        "@WORD",
    ),
    "go": Language(
        "main.go",
        "func NAME(state *State) {\nBODY}\n\n",
        "    WORD(state)",
        SLASHES,
        ("    _ = `\nLINE\n    `",),
        BARE_BRACES,
        file="package main\n\nBLOCKS",
        free_form=True,
    ),
    "rust": Language(
        "main.rs",
        "fn NAME(state: &State) {\nBODY}\n\n",
        "    WORD(state);",
        SLASHES,
        ('    let _ = r#"\nLINE\n    "#;', '    let _ = "\nLINE\n    ";'),
        (*BARE_BRACES, "    #[cfg(unix)]\nLINE"),
        "#[WORD]",
        free_form=True,
    ),
    "javascript": Language(
        "main.js",
        "function NAME(state) {\nBODY}\n\n",
        "    WORD(state);",
        SLASHES,
        ("    log(`\nLINE\n    `);",),
        BRACES,
        free_form=True,
    ),
    "java": Language(
        "Main.java",
        "  void NAME(State state) {\nBODY  }\n\n",
        "    WORD(state);",
        SLASHES,
        ('    log("""\nLINE\n    """);',),
        BRACES,
        "  @WORD",
        file="class Main {\nBLOCKS}\n",
        free_form=True,
    ),
    "ruby": Language(
        "main.rb",
        "def NAME(state)\nBODYend\n\n",
        "    WORD(state)",
        (*HASH, "=begin\nLINE\n=end"),
        ("    log <<~TEXT\nLINE\n    TEXT",),
        ("    if strict\n    LINE\n    end", "    if strict\nLINE\n    end", "LINE if strict"),
    ),
    "lua": Language(
        "main.lua",
        "function NAME(state)\nBODYend\n\n",
        "    WORD(state)",
        ("    -- CODE", "    --[[\nLINE\n    ]]"),
        ("    log([[\nLINE\n    ]])",),
        ("    if strict then\n    LINE\n    end", "    if strict then\nLINE\n    end"),
    ),
    "shell": Language(
        "main.sh",
        "NAME() {\nBODY}\n\n",
        "    WORD --quiet",
        HASH,
        ("    cat <<EOF\nLINE\nEOF", "    echo '\nLINE\n    '"),
        ("    if $strict; then\n    LINE\n    fi", "    if $strict; then\nLINE\n    fi", "    $strict &&\nLINE"),
    ),
    "make": Language(
        "Makefile",
        "NAME:\nBODY\n",
        "\tWORD --quiet",
        ("#LINE", "\t# CODE"),
        ("\techo \\\nLINE",),
        ("ifeq ($(STRICT),1)\nLINE\nendif", "ifdef STRICT\nLINE\nendif"),
    ),
    "automake": Language(
        "Makefile.am",
        "NAME:\nBODY\n",
        "\tWORD --quiet",
        ("##LINE",),
        conditions=("if STRICT\nLINE\nendif",),
    ),
    "autoconf": Language(
        "configure.ac",
        "AC_DEFUN([NAME], [\nBODY])\n\n",
        "    AC_CHECK_FUNCS([WORD])",
        ("    dnl CODE", *HASH),
        conditions=(
            '    AS_IF([test "$strict" = yes], [\n    LINE\n    ])',
            '    AS_IF([test "$strict" = yes], [\nLINE\n    ])',
            '    if test "$strict" = yes; then\nLINE\n    fi',
        ),
    ),
    "cmake": Language(
        "CMakeLists.txt",
        "function(NAME)\nBODYendfunction()\n\n",
        "    add_definitions(-DWORD)",
        (*HASH, "    #[[\nLINE\n    ]]"),
        ("    message([=[\nLINE\n    ]=])",),
        ("    if(STRICT)\n    LINE\n    endif()", "    if(STRICT)\nLINE\n    endif()"),
    ),
    "meson": Language(
        "meson.build",
        "if get_option('NAME')\nBODYendif\n\n",
        "    flags += '-DWORD'",
        HASH,
        ("    message('''\nLINE\n    ''')",),
        ("    if strict\n    LINE\n    endif", "    if strict\nLINE\n    endif"),
    ),
    "yaml": Language("main.yaml", "NAME:\nBODY", "    WORD: true", HASH, ("    note: |\n    LINE",), keyed=True),
    "toml": Language("main.toml", "[NAME]\nBODY\n", "WORD = true", ("# CODE",), ('note = """\nLINE\n"""',), keyed=True),
    "json": Language(
        "main.json",
        '  "NAME": {\nBODY    "last": true\n  },\n',
        '    "WORD": true,',
        file='{\nBLOCKS  "last": {}\n}\n',
        keyed=True,
    ),
    "xml": Language(
        "main.xml",
        '  <group name="NAME">\nBODY  </group>\n',
        '    <rule name="WORD"/>',
        ("    <!-- CODE -->", "    <!--\nLINE\n    -->"),
        ("    <![CDATA[\nLINE\n    ]]>",),
        file="<policy>\nBLOCKS</policy>\n",
    ),
    "unknown": Language(
        "main.xyz",
        "routine NAME\nBODYfinish\n\n",
        "    WORD state",
        ("    ; CODE", "    (*\nLINE\n    *)"),
        ("    «\nLINE\n    »",),
        ("    when strict\nLINE\n    whenever",),
    ),
}
