"""The manual's commands and examples, run as a new user would run them, on simulated ASC files."""

import re
import shlex
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest
from gazetask.cli.main import COMMANDS
from gazetask.streams import Subscriber, read_recording, simulate_study

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
LASTING = ("serve", "replay", "sham")


def write_asc(path, recording):
    lines = ["** CONVERTED FROM a simulation", "MSG\t0 DISPLAY_COORDS 0 0 1023 767"]
    for trial in recording.trials:
        time_s, *gaze = recording.samples(trial.start, trial.stop)
        first, last = round(time_s[0] * 1000) + 100, round(time_s[-1] * 1000) + 100
        rows = pl.DataFrame([(time_s * 1000 + 100).round().astype(int), *gaze]).fill_nan(None)
        lines += [
            f"MSG\t{first - 9} TRIALID {trial.id}\nSTART\t{first} \tRIGHT\tSAMPLES\tEVENTS",
            rows.write_csv(include_header=False, separator="\t", null_value=".", float_precision=1).strip(),
            f"END\t{last + 1} \tSAMPLES\tEVENTS\tRES\t35.8\t36.2",
            f"MSG\t{last + 9} !V TRIAL_VAR task {trial.label}\nMSG\t{last + 10} TRIAL_RESULT 0\n",
        ]
    path.write_text("\n".join(lines))


class Reader:
    """Follows a page. Its ports and stream names are swapped for ones that nothing else uses."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
        self.folder, self.name, self.printed = folder, uuid.uuid4().hex, ""
        (folder / "data").mkdir()
        for i, recording in enumerate(simulate_study(people=3, trials_per_task=2, rate_hz=250), 1):
            write_asc(folder / "data" / f"P0{i}.asc", recording)
        (folder / "subscriber.py").write_text(self.own((ROOT / "examples" / "subscriber.py").read_text()))

    def own(self, text):
        text = text.replace("tcp://127.0.0.1:5556", self.address).replace(":8000", ":0")
        return text.replace("EyeLink", self.name).replace('"experiment"', f'"{self.name}-cues"')

    def follow(self, page):
        """What a section starts runs until that section ends."""
        for section in self.own(page.read_text(encoding="utf-8")).split("\n## "):
            with ExitStack() as stack:
                for language, code in re.findall(r"```(sh|python)\n(.*?)```", section, re.DOTALL):
                    if language == "python":
                        self.run("-c", code)
                        continue
                    for line in code.splitlines():
                        self.type(stack, line)
                        if " serve " in line and " replay " not in code:  # the lab's tracker
                            self.type(stack, f"gazetask replay data/P01.asc --name {self.name} --no-trials")
                            with Subscriber(self.address, topics=["gaze"]) as subscriber:
                                assert subscriber.receive(60)

    def type(self, stack, line):
        program, command, *arguments = shlex.split(line)
        if program == "python":
            self.printed += next(line for line in self.start(stack, command).stdout if " ok " in line)
            return
        arguments += {
            "serve": ["--publish", self.address, "--markers", f"{self.name}-cues"],
            "sham": ["--publish", self.address],
            "send": ["--address", self.address],
        }.get(command, [])
        if command in LASTING:
            assert self.start(stack, "-m", "gazetask.cli", command, *arguments).stdout.readline(), line
        else:
            self.run("-m", "gazetask.cli", command, *arguments)

    def run(self, *arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{arguments}\n{done.stderr}"
        self.printed += done.stdout

    def start(self, stack, *arguments):
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=self.folder, stdout=subprocess.PIPE, text=True
        )
        stack.enter_context(process)
        stack.callback(process.wait)
        stack.callback(process.terminate)
        return process


@pytest.mark.timeout(480)
def test_the_guide_and_the_python_page_work_as_written(tmp_path):
    reader = Reader(tmp_path)
    reader.follow(ROOT / "docs" / "guide.md")
    assert re.search(r" ok (search|memorize|rate) \{", reader.printed), "the subscriber's line"
    assert "Task from eye movements" in (tmp_path / "report.html").read_text(encoding="utf-8")
    collected = read_recording(tmp_path / "P20.xdf")
    assert [(t.participant, t.label) for t in collected.trials if t.id] == [("P20", "search")]
    assert pl.read_csv(tmp_path / "P21.csv", infer_schema_length=None)["p_search"].count() > 5

    reader.printed = ""
    reader.follow(ROOT / "docs" / "python.md")
    assert "7.999 ok search" in reader.printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_command_is_in_the_reference():
    assert re.findall(r"(?m)^\| `(\w+)[ `].* \| .* \|.*\|$", (ROOT / "docs" / "commands.md").read_text()) == [
        *COMMANDS
    ]
