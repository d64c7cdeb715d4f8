"""Finding each tracker's source and markers on the network, and finding them again."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ...decoder.errors import InputError
from ..description import Description, describe
from ..selector import Selector, ambiguity
from .inlet import LSL_ERRORS, Inlet
from .lsl import pylsl
from .tracker import Tracker

SEARCH_S = 0.7
"""liblsl asks the peers in its configuration half a second after it asks the network."""
RIVAL_SEARCHES = 4
GONE_SEARCHES = 3
FORGET_SEARCHES = 40


class Found(NamedTuple):
    info: pylsl.StreamInfo
    description: Description  # without channels


def search() -> dict[str, Found]:
    """All streams that answer, by their uid."""
    found = {}
    for info in pylsl.resolve_streams(SEARCH_S):
        try:
            found[info.uid()] = Found(info, describe(info.as_xml()))
        except InputError:
            continue
    return found


class Finder:
    """Keeps one tracker connected.

    A quiet source is kept until another stream of its name appears on its host, since trackers pause between
    trials. A stream that was there while ours was sending is another person's tracker, and is never taken.
    """

    def __init__(self, tracker: Tracker, selector: Selector, markers: str | None) -> None:
        self.tracker, self.selector, self._markers = tracker, selector, markers
        self._beside: Counter[str] = Counter()  # searches that found a stream while ours was sending
        self._missed: Counter[str] = Counter()  # searches in a row that did not find an open stream
        self._left: set[str] = set()
        self._refusal: str | None = None
        self.tracker.search_problem = self._explain(None, [])

    def update(self, streams: Mapping[str, Found]) -> None:
        """Act on one search. Raises InputError for a source that is ambiguous or can't be decoded."""
        tracker = self.tracker
        current = tracker.gaze.description if tracker.gaze else None
        uids = [inlet.description.uid for inlet in (tracker.gaze, *tracker.markers) if inlet]
        self._missed = Counter({uid: self._missed[uid] + 1 for uid in uids if uid not in streams})
        self._left &= streams.keys()
        matches = [found for found in streams.values() if self.selector.matches(found.description)]
        others = [found for found in matches if current is None or found.description.uid != current.uid]

        if current is None:
            choices = matches
        elif not tracker.is_quiet:
            self._beside.update(found.description.uid for found in others)
            choices = []
        elif tracker.gaze and tracker.gaze.is_lost and current.uid in streams:
            choices = [streams[current.uid]]  # only the connection broke
        else:
            choices = [found for found in others if self._may_replace(current, found.description)]

        source = choices[0].description if len(choices) == 1 else current
        self._refusal = None
        self._listen(streams, source)
        if len(choices) > 1:
            error = ambiguity([found.description for found in choices], "--stream")
            tracker.search_problem = str(error)
            raise error
        if choices and (inlet := self._open(choices[0])):
            tracker.search_problem = None
            self._left |= {current.uid} - {inlet.description.uid} if current else set()
            self._connect(inlet)
        else:
            tracker.search_problem = self._refusal or self._explain(current, others)

    def _may_replace(self, current: Description, other: Description) -> bool:
        is_gone = self._missed[current.uid] >= GONE_SEARCHES
        return (
            (other.name, other.host) == (current.name, current.host)
            and self._beside[other.uid] < RIVAL_SEARCHES
            and (is_gone or other.uid not in self._left)
            and (self._missed[current.uid] > 0 or not self._beside[other.uid])
        )

    def _explain(self, current: Description | None, others: list[Found]) -> str | None:
        if current is None:
            return f"Looking for an LSL stream {self.selector}. `gazetask streams` lists what there is."
        if not (self.tracker.is_quiet and self._missed[current.uid] >= GONE_SEARCHES):
            return None
        text = f"The source has gone. Looking for {current.name!r} on {current.host!r}."
        if others:
            text += f" {others[0].description} may be another tracker: restart the service to decode it."
        return text

    def _connect(self, inlet: Inlet) -> None:
        def connect() -> None:
            outputs = self.tracker.session.outputs
            outputs.name = self.selector.alias or self.selector.name or inlet.description.name
            self.tracker.connect(inlet)

        self.tracker.call(connect).result()

    def _listen(self, streams: Mapping[str, Found], source: Description | None) -> None:
        """Markers are subscribed to before their gaze, since a replay starts as soon as its gaze is."""
        known = {inlet.description.uid: inlet for inlet in self.tracker.markers}
        inlets = {
            u: inlet for u, inlet in known.items() if self._missed[u] < FORGET_SEARCHES and not inlet.is_lost
        }
        for uid, found in streams.items():
            is_new = uid not in inlets and found.description.has_markers_for(source, self._markers)
            if is_new and (inlet := self._open(found)):
                inlets[uid] = inlet
        if inlets != known:
            self.tracker.call(lambda: self.tracker.listen(tuple(inlets.values()))).result()

    def _open(self, found: Found) -> Inlet | None:
        try:
            return Inlet(found.info)
        except (*LSL_ERRORS, InputError) as error:
            self._refusal = f"Can't open {found.description}: {error} Check the firewall on that machine."
            return None
