import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No test, and no process that one starts, looks for LSL streams beyond this machine.
os.environ["LSLAPICFG"] = str(Path(__file__).parents[1] / "streams" / "live" / "loopback.cfg")

settings.register_profile(
    "quick", max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/ and formats/: public recordings that are not part of the project."""
    if "GAZETASK_SHARED" not in os.environ:
        pytest.skip("needs real recordings: set GAZETASK_SHARED to the folder with data/ and formats/")
    return Path(os.environ["GAZETASK_SHARED"]).resolve()


@pytest.fixture(scope="session")
def gazetask():
    """Runs the command in a new process, as a user would."""

    def run(*arguments, check=True, **options):
        command = [sys.executable, "-m", "gazetask.cli", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, result.stderr
        return result

    return run
