from pathlib import Path

from ..streams.live.messages import ADDRESS, ANY_LOOPBACK_PORT


def sham(
    recording: Path,
    /,
    *,
    publish: str = ADDRESS,
    commands: str = ANY_LOOPBACK_PORT,
    stream: str | None = None,
    wait: bool = False,
) -> None:
    """Publish an earlier session's predictions with their original timing, as a control condition.

    Args:
        recording: A file from `gazetask serve MODEL --record`.
        publish: The ZeroMQ address to publish on.
        commands: The address on which commands are acknowledged, and otherwise ignored.
        stream: The stream name to publish under. The default is the recording's.
        wait: Start at the experiment's first command, such as `reset`, and not at once.
    """
    from ..streams.live.sham import play_sham

    def ready(address: str) -> None:
        print(f"Ready. Publishing on {address}{', from the first command on' if wait else ''}.", flush=True)

    count = play_sham(recording, publish=publish, commands=commands, stream=stream, wait=wait, ready=ready)
    print(f"Published all {count:,} messages.")
