from pathlib import Path

from .. import streams
from .options import SourceOptions


def events(file: Path, /, *, out: Path, source: SourceOptions = SourceOptions()) -> None:
    """List a recording's fixations, saccades and blinks.

    Args:
        file: The recording.
        out: The CSV file to write, with a row for each event.
    """
    from ..streams.output import check_output, write_table

    check_output(out, b"kind,onset_s,offset_s,")
    table = streams.list_events(streams.read_recording(file, source.load().unlabelled()))
    write_table(table, out)
    kinds = ", ".join(f"{count} {kind}" for kind, count in table["kind"].value_counts(sort=True).rows())
    print(f"Wrote {len(table)} events to {out}: {kinds}.")
