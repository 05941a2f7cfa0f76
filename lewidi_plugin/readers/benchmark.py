"""What `export --benchmark` adds to an exported folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lewidi_plugin.errors import InputError

BENCHMARK = "benchmark.json"
TEMPLATES = "templates.csv"
DEMOGRAPHICS = "demographics.csv"
#: All of them, with and without votes.
ITEMS = "items.parquet"
SAMPLE = "sample.json"
SCORER = "scorer.model"
RESULTS = "results.json"


class StoredSampling(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    samples: int | None = Field(None, ge=1)
    seed: int | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    max_tokens: int | None = Field(None, ge=1)


class Benchmark(BaseModel):
    format: Literal[1] = 1
    control: str
    label: list[str]
    by: list[str]
    cluster: str | None
    #: That of the results. Unless it is `SCORER`, it is only told, and never loaded.
    scorer: str
    unmasked: bool
    #: By generator.
    sampling: dict[str, StoredSampling]

    @property
    def shared_sampling(self) -> dict[str, Any]:
        """The settings that all its generators had."""
        first, *others = [own.model_dump(exclude_none=True) for own in self.sampling.values()] or [
            {}
        ]
        return {
            key: own for key, own in first.items() if all(one.get(key) == own for one in others)
        }

    def settings(self, folder: Path) -> dict[str, object]:
        """Those with which another model is scored alike."""
        return {
            "scored_label": self.label,
            "by": self.by,
            "cluster": self.cluster or "none",
            "unmasked": self.unmasked,
            "scorer": str(folder),
        }


def is_benchmark(path: Path) -> bool:
    return (path / BENCHMARK).is_file()


def read_benchmark(folder: Path) -> Benchmark:
    if not is_benchmark(folder):
        raise InputError(f"{folder} is no folder from `lewidi export --benchmark`. Name a file.")
    try:
        return Benchmark.model_validate_json((folder / BENCHMARK).read_bytes())
    except ValidationError:
        raise InputError(f"{folder / BENCHMARK} is damaged, or from a newer lewidi.") from None


def samples_in(paths: Sequence[Path]) -> list[Path]:
    return [path / SAMPLE for path in paths if is_benchmark(path) and (path / SAMPLE).is_file()]
