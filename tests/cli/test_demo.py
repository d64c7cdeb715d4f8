import re
import urllib.request
from subprocess import PIPE, Popen
from sys import executable

import pytest
from gazetask.cli.demo import demo
from gazetask.decoder.errors import InputError


def test_the_demo_decodes_its_viewer_and_serves_the_page(tmp_path):
    command = [executable, "-m", "gazetask.cli", "demo", "--seconds", "5", "--monitor", "127.0.0.1:0"]
    with Popen(command, stdout=PIPE, stderr=PIPE, encoding="utf-8", cwd=tmp_path) as process:
        assert "simulated" in process.stdout.readline()
        url = next(line.split()[-1] for line in process.stdout if line.startswith("Watch at"))
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            assert b"gazetask monitor" in page.read()
        rest, errors = process.stdout.read(), process.stderr.read()
    assert (process.returncode, errors) == (0, "")
    assert re.search(r"\d s +search +search ", rest)
    assert int(re.search(r"right in (\d+)%", rest)[1]) > 80
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seconds", [0, float("nan")])
def test_a_length_that_makes_no_sense_is_refused(seconds):
    with pytest.raises(InputError, match="must be from 1 to"):
        demo(seconds=seconds)
