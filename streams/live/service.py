"""The live service: gaze in over LSL, predictions out over ZeroMQ."""

import re
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import zmq

from ...decoder.decoder import Decoder
from ...decoder.errors import InputError
from ...decoder.eyes import Eye, EyeMerger
from ...decoder.settings import Settings
from ...decoder.window import RollingWindow
from ...models.model import Model
from ...models.probe import SCREEN, trace
from ..channels import to_screen
from ..selector import Selector, parse_selector
from ..study import Study
from .commands import Command, CommandSocket, Reply
from .control import carry_out
from .finder import Finder, search
from .messages import ADDRESS, ANY_LOOPBACK_PORT, STATUS_INTERVAL_S, Status
from .outputs import Outputs
from .recorder import Recorder
from .session import Session
from .sockets import Publisher
from .tracker import Tracker


class Service:
    """Runs in threads of its own from when it is made until `close`, or the end of a `with` block.

    Args:
        model: None only records and shows the gaze.
        streams: A name for each tracker, or pairs such as `name=EyeLink,host=booth1,alias=left`.
            The default is the study's, or else the one stream of type Gaze.
        study: Lends its screen, columns, eye, label key and marker stream.
        publish: Where to publish. Port `*` takes a free one: see `address`.
        commands: Where to take commands. An address off loopback needs a `secret`.
        secret: What each command must carry. The default is the variable GAZETASK_SECRET.
        folders: The only places where commands may read and write models.
        record: An XDF file to make. With several trackers, each gets its own, with its name added.
        outlet: Also send predictions over LSL.
    """

    def __init__(
        self,
        model: Model | None,
        *,
        streams: Sequence[str] = (),
        study: Study | None = None,
        settings: Settings | None = None,
        publish: str = ADDRESS,
        commands: str = ANY_LOOPBACK_PORT,
        secret: str | None = None,
        folders: Sequence[Path] = (),
        record: Path | None = None,
        outlet: bool = False,
    ) -> None:
        study, settings = study or Study(), settings or Settings()
        selectors = [parse_selector(text) for text in streams or [study.streams.gaze or ""]]
        names = _names(selectors)
        for folder in folders:
            if not folder.is_dir():
                raise InputError(f"The folder {folder} does not exist. Create it, or give --folder another.")
        self._folders, self._needs_decoding = folders, model is not None
        self._stop, self._failed = threading.Event(), threading.Event()
        self._error: BaseException | None = None
        self._finders: list[Finder] = []
        with ExitStack() as stack:
            context: zmq.Context[zmq.Socket[bytes]] = stack.enter_context(zmq.Context())
            self._commands = stack.enter_context(closing(CommandSocket(context, commands, secret)))
            self._publisher = stack.enter_context(closing(Publisher(context, publish)))
            self.address, self.commands = self._publisher.address, self._commands.address
            _warm_up(model)
            for selector, name in zip(selectors, names, strict=True):
                path = record and (_own_file(record, name) if len(names) > 1 else record)
                recorder = stack.enter_context(closing(Recorder(path))) if path else None
                outputs = stack.enter_context(
                    closing(Outputs(name, self._publisher, recorder, outlet=outlet))
                )
                tracker = Tracker(Session(model, settings, outputs, recorder), study, recorder)
                self._finders.append(Finder(tracker, selector, study.streams.markers))
            self._trackers = [finder.tracker for finder in self._finders]
            self.recorders = [tracker.recorder for tracker in self._trackers if tracker.recorder]
            # The stack closes in reverse: the trackers go on until nothing can call them any more.
            for tracker in self._trackers:
                stack.callback(self._start(tracker.run, tracker.refuse_calls).join)
                stack.callback(tracker.call, tracker.stop)
            for work in (self._find, self._report, lambda: self._commands.serve(self._handle, self._stop)):
                stack.callback(self._start(work).join)
            stack.callback(self._stop.set)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Take in the samples that have arrived, end the recordings and free the ports."""
        self._stack.close()

    def wait(self, timeout_s: float) -> None:
        """Sleep, but raise at once whatever has stopped the service from working."""
        if self._failed.wait(timeout_s) and self._error:
            raise self._error

    def status(self) -> list[Status]:
        """One for each tracker."""
        return self._statuses(self._trackers)

    def _statuses(self, trackers: Sequence[Tracker]) -> list[Status]:
        statuses = [tracker.status() for tracker in trackers]
        names = [tracker.session.outputs.name for tracker in self._trackers]
        for status in statuses:
            status.commands, status.streams = self.commands, names
        return statuses

    def _start(
        self, work: Callable[[], None], on_failure: Callable[[], None] = lambda: None
    ) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except Exception as error:
                self._error = self._error or error
                self._failed.set()
                on_failure()

        thread = threading.Thread(target=run, name="gazetask", daemon=True)
        thread.start()
        return thread

    def _find(self) -> None:
        while not self._stop.is_set():
            streams = search()
            # A mistake at the start ends the service. Later it must not, since a participant is under way.
            is_start = not any(tracker.gaze for tracker in self._trackers)
            for finder in self._finders:
                try:
                    if not self._stop.is_set():
                        finder.update(streams)
                except InputError:
                    if is_start and (self._needs_decoding or finder.tracker.gaze is None):
                        raise

    def _report(self) -> None:
        while not self._stop.wait(STATUS_INTERVAL_S):
            for status in self.status():
                self._publisher.send(status)

    def _handle(self, command: Command) -> Reply:
        return {"status": self._statuses(carry_out(command, self._trackers, self._folders))}


def _names(selectors: list[Selector]) -> list[str]:
    if len(selectors) == 1:
        return [selectors[0].alias or selectors[0].name or "gaze"]
    names = [selector.alias or selector.name or "" for selector in selectors]
    if not all(names) or len({_safe(name).casefold() for name in names}) < len(names):
        raise InputError(
            "Each tracker needs a name of its own in messages.\n"
            "Give each an alias, as in --stream name=EyeLink,host=booth1,alias=left."
        )
    return names


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)


def _own_file(record: Path, name: str) -> Path:
    return record.with_stem(f"{record.stem}-{_safe(name)}")


def _warm_up(model: Model | None) -> None:
    """Load every kernel now, so that no participant's first sample waits for a compiler."""
    time_s, *eye = trace(model.spec.window_s + 0.01 if model else 0.01)
    to_screen(EyeMerger().merge(time_s, Eye(*eye), Eye(*eye)), "px", SCREEN, y_up=True)
    window = RollingWindow(screen=SCREEN)
    list(window.push(time_s[:10], *(values[:10] for values in eye)))
    window.samples_until_hop()
    window.current()
    if model:
        Decoder(model, screen=SCREEN, settings=Settings(hop_s=model.spec.window_s)).push(time_s, *eye)
