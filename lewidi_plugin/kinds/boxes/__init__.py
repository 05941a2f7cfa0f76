"""Boxes on an image, in per cent of its width and height."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

from lewidi_plugin.data.names import as_number
from lewidi_plugin.data.questions import Question
from lewidi_plugin.kinds.boxes.outputs import BOXES, BoxTabulation, BoxTelling
from lewidi_plugin.kinds.control import Control, Fields, Interface, label_question
from lewidi_plugin.kinds.kind import Sample
from lewidi_plugin.kinds.regions.control import RegionControl, companions_of, details_in, labels_in
from lewidi_plugin.kinds.regions.kind import RegionKind
from lewidi_plugin.kinds.regions.shapes import DECIMALS, Region, Regions

#: The label of a box that has none.
UNLABELLED = "box"
#: A box may stand a little over the image's edge. Far beyond it, it is in pixels.
_FARTHEST = 200
_LOOKED_AT = 2_000
_IMAGE = re.compile(r"\.(jpe?g|png|gif|webp|bmp|tiff?|svg)\b|^data:image", re.IGNORECASE)


class BoxKind(RegionKind):
    name = key = BOXES
    tags: ClassVar = {"rectanglelabels": "rectanglelabels", "rectangle": ""}
    telling = BoxTelling
    tabulation = BoxTabulation

    def control(self, name: str, tag: Element, interface: Interface) -> Control | str:
        """A plain Rectangle takes its labels from a `Labels` on the same image."""
        image = interface.target(tag)
        if image is None or image.tag.lower() != "image" or "{{" in name:
            return f"{tag.tag} on what is no single Image"
        labelling = {
            other: own
            for other, own in interface.tags.items()
            if (tag.tag.lower(), own.tag.lower()) == ("rectangle", "labels")
            and "toname" in own.attrib
            and interface.target(own) is image
        }
        aliases = companions_of(tag, interface)
        question = label_question(name, next(iter(labelling.values()), tag), BOXES)
        if labelling:
            # A box can be drawn before a label is chosen.
            question = Question(name, aliases=question.aliases, kind=BOXES)
        field = (image.get("valuelist") or image.get("value", "")).strip().removeprefix("$")
        return RegionControl(
            question, self.regions_in, field, aliases, companions=(*labelling, *aliases)
        )

    def inferred_control(self, sample: Sample) -> Control:
        data = sample.examples[0][0]
        fields = [name for name, cell in data.items() if _IMAGE.search(str(cell)[:_LOOKED_AT])]
        field = "image" if "image" in data else next(iter(fields), None)
        question = Question(sample.name, kind=BOXES)
        return RegionControl(question, self.regions_in, field, companions=tuple(sample.companions))

    def regions_in(self, values: Sequence[Fields], aliases: Mapping[str, str]) -> Regions:
        regions, sizes = list[Region | None](), {}
        for value in values:
            page, width, height = (
                _number(value, key) for key in ("item_index", "original_width", "original_height")
            )
            page, size = (
                int(page or 0),
                (width, height) if width and height and min(width, height) > 0 else None,
            )
            if size:
                sizes[page] = size
            edges = _edges(value, size[0] / size[1] if size else 1)
            for label in list(labels_in(value)) or [UNLABELLED]:
                regions.append(
                    edges and Region(page, *edges, aliases.get(label, label), details_in(value))
                )
        return Regions.of(regions, sizes=sizes)

    def place(self, region: Region, answer: Regions) -> dict[str, Any]:
        (x, y), (right, bottom) = region.low, region.high
        place = {
            "x": x,
            "y": y,
            "width": round(right - x, DECIMALS),
            "height": round(bottom - y, DECIMALS),
        }
        if region.page in answer.sizes:
            place["original_width"], place["original_height"] = answer.sizes[region.page]
        return place | ({"item_index": region.page} if region.page else {})


def _number(value: Fields, key: str) -> float | None:
    return as_number(str(value.get(key)))


def _edges(value: Fields, aspect: float) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
    """A box that is turned about its top left corner counts as the upright one around it."""
    x, y, width, height = (_number(value, key) for key in ("x", "y", "width", "height"))
    if x is None or y is None or not width or not height:
        return None
    turn = math.radians(_number(value, "rotation") or 0)
    cos, sin = math.cos(turn), math.sin(turn)
    corners = [
        (x + across * cos - down * sin / aspect, y + across * sin * aspect + down * cos)
        for across in (0, width)
        for down in (0, height)
    ]
    low, high = (
        tuple(round(pick(own), DECIMALS) + 0.0 for own in zip(*corners, strict=True))
        for pick in (min, max)
    )
    is_usable = all(
        -_FARTHEST < start < end < _FARTHEST for start, end in zip(low, high, strict=True)
    )
    return (low, high) if is_usable else None


KIND = BoxKind()
