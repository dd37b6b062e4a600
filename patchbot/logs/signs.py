"""What tools print when a build goes wrong, stops or gets on. Start each pattern with plain text: see `messages`."""

import re
from typing import Literal

from patchbot.buildlog import Cause

Trouble = Literal["disk", "memory", "patch", "source", "timeout", "network", "error", "stopped"]
Sign = Trouble | Literal["passed", "finished"]

CAUSES: dict[Trouble, Cause] = {
    "disk": "disk",
    "memory": "memory",
    "patch": "patch",
    "source": "build",
    "timeout": "timeout",
    "network": "network",
    "error": "build",
    "stopped": "build",
}
"""Strongest first: a full disk explains any other error, and code that does not compile is not the network's fault."""

_PATTERNS: dict[Sign, tuple[str, ...]] = {
    "disk": (
        r"No space left on device",
        r"no space left on device",
        r"Disk quota exceeded",
        r"needs \d\w+ (?:more space )?on the \S+ filesystem",
        r"file system is full",
    ),
    "memory": (
        r"Killed signal terminated program",
        r"internal compiler error: Killed",
        r"unable to execute command: Killed",
        r"terminated with signal 9",
        r"signal: 9, SIGKILL",
        r"Killed(?:(?<=\] Killed)|(?<=^Killed)(?= *$)|(?<=\d Killed)(?=  ))",  # by make, dash and bash
        r"Error 137\b",
        r"Cannot allocate memory",
        r"memory exhausted",
        r"out of memory(?:(?<=: out of memory)| allocating)",
        r"Out of memory(?:: Kill|!)",
        r"memory allocation of \d+ bytes failed",
        r"MemoryError(?=:| *$)",
        r"OutOfMemoryError:",
        r"heap out of memory",
        r"container ran out of memory",
    ),
    "patch": (
        r"Hunk #\d+ (?:FAILED|failed) at",
        r"out of \d+ hunks? (?:FAILED|failed|ignored)",
        r"previously applied\) patch detected!(?! +Assuming)",
        r"Ignoring previously applied",
        r"No file to patch",
        r"patch: \*\*\*\* ",
        r"error: patch failed: ",
        r"patch does not apply",
        r"error: (?:corrupt patch|No valid patches)",
        r"does not exist in index",
        r"already exists in (?:index|working directory)",
        r"Checking patch (.{1,400})\.\.\.\s+error: \1: No such file",
        r"Patch (?:failed at \d|.{1,300}? (?:does not apply|does not exist|can be reverse-applied))",
        r"Patching failed due to",
        r"Couldn't apply patch file",
        r"Can't determine patch level",
        r"LC_ALL=C patch .{1,600}? (?:subprocess returned|gave error) exit status",
    ),
    "source": (
        r":\d+: (?:fatal )?error: ",
        r"error\[E\d+\]",
        r"undefined reference to ",
    ),
    "timeout": (
        r"Timeout\(\d+\) expired",
        r"commandTimeoutExpired",
        r"timed out after \d",
        r"no output for \d+ seconds",
        r"Build killed with signal \w+ after \d+ minutes",
        r"DUE TO TIME LIMIT",
        r"exceeded the maximum execution time",
        r"execution took longer than",
        r"\*\*\*Timeout ",
        r"Failed: Timeout ",
        r"Error 124\b",
        r"CPU time limit exceeded",
    ),
    "network": (
        r"Could(?: not|n't) (?:resolve (?:host|proxy)|connect to server)",
        r"Temporary failure (?:in name resolution|resolving)",
        r"Name or service not known",
        r"unable to resolve host address",
        r"failed to lookup address",
        r"Network is unreachable",
        r"No route to host",
        r"Connection timed out",
        r"Failed to connect to \S+ port",
        r"Failed to establish a new connection",
        r"curl: \((?:6|7|18|28|35|52|56)\)",
        r"returned error: (?:429|50[234])",
        r"HTTP Error (?:429|50[234])",
        r"failed to get successful HTTP response .{1,300}? got (?:429|50[234])",
        r"urlopen error ",
        r"getaddrinfo (?:EAI_AGAIN|ENOTFOUND)",
    ),
    "error": (
        r"error: ",
        r"ERROR: (?! *\d+ *$)",
        r"fatal: (?![Nn]ot a git repository|No names found)",
        r"CMake Error",
        r"Traceback \(most recent call last\)",
        r"panicked at ",
        r": (?:command )?not found *$",
    ),
    "stopped": (
        r"\*\*\* \[.{1,500}?\] (?!Error \d+ \(ignored\)|Deleting)",
        r"\*\*\* (?:Error code \d+\b(?! \(ignored\))|No rule to make target|No targets specified)",
        r"ninja: build stopped",
        r"configure: error: ",
        r"Configuring incomplete, errors occurred",
        r"FAIL(?:ED)?(?:: +(?![\d ])| \S+::| \((?:failures|errors)=)",
        r"\.\.\. FAILED",
        r"The following tests FAILED",
        r" failed(?:, \d+ \w+)* in \d",
        r"Bad exit status from ",
        r"RPM build errors:",
        r"Child return code was: -?[1-9]",
        r"EasyBuild (?:encountered an error|crashed)",
        r"ERROR: (?:Installation|Build) of \S+ failed",
        r"dpkg-[a-z]+: error: ",
        r"error: (?:could not compile|test failed|\d+ targets? failed|failed to (?:get|run|download|load))",
        r"command failed: exit ",
        r"Process completed with exit code [1-9]",
    ),
    "passed": (
        r"\.\.\. ?ok\b",
        r"\nok +\S",
        r"PASS(?:ED\b|: +(?![\d ]))",
        r"XFAIL(?:: +(?![\d ])| )",
        r" Passed +\d",
        r"test result: ok",
        r"Error (?:code )?\d+ \(ignored\)",
        r"\nOK\b",
        r"= \d+ passed(?:, \d+ (?!error)\w+)* in \d",
        r"Finished (?:`\w+` profile|dev|release|test) \[",
    ),
    "finished": (
        r"Executing\(%\w+\): ",
        r"\+ RPM_EC=0\b",
        r"Wrote: \S+\.rpm",
        r"Installation ended successfully",
        r"INFO Starting \w+ step",
        r"===> (?:Patching|Configuring|Building|Installing) (?:binary package )?for ",
        r"dpkg-deb: building package",
        r"Status: successful",
        r"Now at patch ",
    ),
}
SIGNS = [(re.compile(pattern, re.MULTILINE), sign) for sign, patterns in _PATTERNS.items() for pattern in patterns]

LOOPBACK = re.compile(r"\blocalhost\b|\b127\.0\.0\.1\b|(?<![\w:])::1\b")
"""A test that cannot reach its own server has failed, whatever the state of the network."""

MENTION_BEFORE = re.compile(
    r"""
    \b(?i:warning|note)[]:](?!\ Retrying\ \(Retry\(total=0)  # pip gives the reason only in its last warning
    | \b(?:PASS|PASSED|XFAIL|SKIP|SKIPPED)\b | ^\s*ok\s | ^checking\s
    | ^\s*\d+\ \|\s | ^\|  # source code that a compiler or patch quotes
    | ^[+\s]*(?:echo|printf|grep|sed)\s
    | \s['"]?-D\w+=[\\'"]+[^'"]*\Z  # inside a macro's value
    """,
    re.VERBOSE,
)
MENTION_AFTER = re.compile(r"\.\.\. ?ok\b|\b(?:PASSED|XFAIL|SKIPPED)\b|\((?:ignored|expected)\)|\bas expected\b")
"""What shows, before or after it on its line, that a sign of trouble is only being talked about."""
