import os
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No test, and no process that one starts, looks for LSL streams beyond this machine. With a session id,
# it does not see those of another test run either, or of a real experiment.
SCRATCH = tempfile.TemporaryDirectory()
CONFIG, LOOPBACK = Path(SCRATCH.name, "lsl.cfg"), Path(__file__).parents[1] / "streams/live/loopback.cfg"
CONFIG.write_text(LOOPBACK.read_text().replace("[lab]", f"[lab]\nSessionID = {uuid.uuid4().hex}"))
os.environ["LSLAPICFG"] = str(CONFIG)

settings.register_profile(
    "quick", max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_unconfigure():
    SCRATCH.cleanup()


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
