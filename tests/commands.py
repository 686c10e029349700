"""The `timitid` command in a process of its own."""

import subprocess
import sys


def line(*arguments):
    return [sys.executable, "-m", "timitid", *map(str, arguments)]


def run(*arguments, **options):
    return subprocess.run(line(*arguments), capture_output=True, text=True, check=False, **options)
