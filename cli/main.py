"""The `gazetask` command. Each subcommand's module is imported only when it is called."""

import _thread
import io
import sys
import threading
from typing import Any

from cyclopts import App, Parameter

from ..decoder.errors import InputError

COMMANDS = {
    "demo": "Watch simulated gaze being decoded live. Needs no tracker or data.",
    "init": "Look at a folder of recordings and write a study file for it.",
    "inspect": "Check a recording or a whole study: rate, loss, trials and labels.",
    "events": "List a recording's fixations, saccades and blinks.",
    "train": "Fit a model to a study.",
    "evaluate": "Score models on data that they never saw.",
    "calibrate": "Adapt a model to one person.",
    "predict": "Decode a recording, exactly as it would have been decoded live.",
    "streams": "List the LSL streams on the network.",
    "bridge": "Send an EyeLink's samples over LSL.",
    "replay": "Play a recording over LSL, in place of a tracker.",
    "serve": "Decode live gaze and publish the predictions.",
    "sham": "Publish an earlier session's predictions, as a control condition.",
    "send": "Send a command to a running service.",
    "monitor": "Show a running service on a web page.",
}

app = App(
    name="gazetask",
    help="Decode which task a person is doing from their eye movements.",
    default_parameter=Parameter(negative="", show_default=lambda default: str(default) if default else None),
)
for order, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"{__package__}.{name}:{name}", name=name, help=summary, sort_key=order)


def _keep_interrupt(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a callback from C, as numba's compiler has. Send it again."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def main() -> None:
    sys.unraisablehook = _keep_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label need not fit the console's code page
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(result_action="return_none")
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
