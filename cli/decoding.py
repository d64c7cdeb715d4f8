"""The flags that say how decisions are made."""

from dataclasses import dataclass

from cyclopts import Parameter

from ..decoder.settings import Settings

DEFAULT = Settings()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class DecodingOptions:
    hop: float = DEFAULT.hop_s
    """Seconds between predictions."""
    certainty: float | None = None
    """The belief that a decision needs, in place of the model's own. Lower is quicker, higher is surer."""
    carry_belief: bool = False
    """Keep the belief from one trial to the next, for blocks of one task."""
    max_lost: float = DEFAULT.max_lost_fraction
    """The share of a window that may be lost before the state is poor_signal."""

    def settings(self) -> Settings:
        return Settings(
            hop_s=self.hop,
            certainty=self.certainty,
            carry_belief=self.carry_belief,
            max_lost_fraction=self.max_lost,
        )
