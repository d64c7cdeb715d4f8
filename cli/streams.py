import os
import textwrap
from typing import TYPE_CHECKING

from ..streams.spelling import printable
from .options import SourceOptions

if TYPE_CHECKING:
    from ..streams.live.survey import StreamReport

NOTHING = """No LSL stream was found. Check that:
  - the tracker's bridge is running, and the tracker is recording;
  - both machines are on the same subnet, with no VPN between them;
  - both firewalls let in UDP port 16571, and TCP and UDP ports 16572 to 16604;
  - where the network blocks multicast, lsl_api.cfg lists the other machine under KnownPeers."""


def streams(*, seconds: float = 2.0, source: SourceOptions = SourceOptions()) -> None:
    """List the LSL streams on the network, with their measured rate, loss and clock offset.

    Args:
        seconds: How long to listen.
    """
    from ..streams.live.survey import survey

    reports = survey(seconds=seconds, study=source.load())
    print("\n\n".join(map(_describe, reports)) or NOTHING)
    if not reports and (config := os.environ.get("LSLAPICFG")):
        print(f"LSLAPICFG is set, so {config} decides where this machine looks.")


def _describe(report: "StreamReport") -> str:
    stream = report.description
    labels = ", ".join(channel.label or channel.type or "?" for channel in stream.channels[:12])
    declared = f"declares {stream.declared_rate_hz:g} Hz" if stream.declared_rate_hz else "declares none"
    facts = {
        "type": f"{stream.type or '?'}, {stream.format}",
        "channels": f"{len(stream.channels)}: {labels}{', ...' * (len(stream.channels) > 12)}",
        "rate": report.rate_hz and f"{report.rate_hz:.1f} Hz ({declared})",
        "lost": report.lost_fraction is not None and f"{report.lost_fraction:.1%}",
        "offset": "not measured" if report.offset_s is None else f"{report.offset_s * 1e3:+,.2f} ms",
        "problem": report.problem.replace("\n", " "),
    }
    lines = (
        textwrap.fill(printable(text), 100, initial_indent=f"  {key:<10}", subsequent_indent=" " * 12)
        for key, text in facts.items()
        if text
    )
    return "\n".join([str(stream), *lines])
