"""Running the command as users do, in a process of its own."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "tabveil"]


def tabveil(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def assert_refused(result, cause):
    assert result.returncode == 2, result.stderr
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
