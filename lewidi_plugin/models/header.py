"""What a trained model says of itself. It is stored as JSON in the model file."""

from typing import Annotated

from pydantic import BaseModel, Field

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.models.text.ngrams import MAX_FIELDS


class Header(BaseModel):
    predictor: str
    #: Equal for equal votes and settings.
    version: str
    control: str
    #: For a multiple choice, its options.
    labels: tuple[str, ...] = Field(min_length=1)
    multiple: bool
    encoder: str
    encoder_checksum: str
    #: How many fields a text has, and the data fields that the settings named for them.
    fields: int = Field(ge=1, le=MAX_FIELDS)
    text_fields: tuple[str, ...]
    members: tuple[str, ...] = Field(min_length=1)
    #: Each member's part in a prediction, and each group's members by their place.
    shares: tuple[float, ...]
    groups: dict[str, tuple[int, ...]]
    #: The mean soft label of the items that it learnt from.
    rates: tuple[Annotated[float, Field(gt=0, le=1)], ...]
    #: The digest of the text of each item that it learnt from.
    items: dict[str, str]
    #: The same digests by `text_keys`, to know those texts in another spelling. Older files lack
    #: it.
    spellings: dict[str, str] = {}

    @property
    def pretrained_share(self) -> float | None:
        """The pretrained model's part in a prediction, if it is a member."""
        shares = dict(zip(self.members, self.shares, strict=False))
        return shares.get(PRETRAINED_ANNOTATOR)
