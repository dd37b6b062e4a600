"""Leads a job's process group, and kills it when the worker dies or stops feeding it.

It is a process of its own so that a job stuck in C code cannot hold it up. Run it as a script, with
the seconds that it may go unfed; it imports nothing of patchbot's.
"""

import os
import select
import signal
import sys

if __name__ == "__main__":
    while select.select([sys.stdin], [], [], float(sys.argv[1]))[0] and os.read(sys.stdin.fileno(), 4096):
        pass
    os.killpg(os.getpid(), signal.SIGKILL)
