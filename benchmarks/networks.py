"""Each CNN's live hop, and the training of Cole's networks beside plain torch layers, on one thread."""

import torch
from gazetask.models.networks import cole
from gazetask.models.networks.layers import Standardize
from gazetask.streams import load_study, read_recording
from gazetask.training import train

from .common import Row, seconds, shared, show
from .decoding import hop_s


def training(name: str, design: cole.Design, shape: tuple[int, ...]) -> Row:
    """Forward and backward, on a batch of the published size."""
    network = design.build(Standardize(torch.tensor(0.0), torch.tensor(1.0)), 3)
    inputs, labels = torch.randn(design.batch, *shape), torch.arange(design.batch) % 3

    def rate(forward) -> float:
        return design.batch / seconds(
            lambda: torch.nn.functional.cross_entropy(forward(inputs), labels).backward(), 9
        )

    ours, plain = rate(lambda batch: design.fast(network, batch)), rate(network)
    return Row(
        f"Training `{name}`",
        f"{ours:.0f} windows a second",
        f"plain layers {plain:.0f}",
        f"{ours / plain:.1f} times faster",
    )


def run() -> list[Row]:
    torch.set_num_threads(1)
    study = load_study(shared() / "data/scene-tasks/study.toml")
    recordings, rows = [read_recording(path, study) for path in study.paths()[:4]], []
    for kind in ("live-cnn", "timeline-cnn", "image-cnn"):
        time_s = hop_s(train(recordings, kind=kind, epochs=1), minutes=1)
        rows.append(
            Row(f"One hop of `{kind}`", f"{time_s * 1e3:.2f} ms", "", f"{time_s / 0.1:.1%} of 100 ms")
        )
    return [
        *rows,
        training("timeline-cnn", cole.TIMELINE, (1, 3, 6000)),
        training("image-cnn", cole.IMAGE, (1, 180, 240)),
    ]


if __name__ == "__main__":
    show(run())
