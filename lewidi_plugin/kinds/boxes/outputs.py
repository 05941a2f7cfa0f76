"""Boxes as a drawing, and as COCO."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pyarrow as pa
from markupsafe import Markup

from lewidi_plugin.data.uploads import UPLOAD_PAGE, upload_in
from lewidi_plugin.kinds.regions.control import DETAILS
from lewidi_plugin.kinds.regions.outputs import Layer, RegionTabulation, RegionTelling, tooltip
from lewidi_plugin.telling.colours import category_colour

BOXES = "boxes"
_MAX_DRAWN_PAGES = 20
#: What an image measures where the source does not say. Its boxes are then in per cent.
_UNKNOWN_SIZE = (100.0, 100.0)
#: People are told apart by their line too.
_DASHES = ("none", "7 3", "2 3")

_IMAGE = Markup(
    '<svg class="boxes{}" role="img" aria-label="The boxes" viewBox="0 0 100 100" '
    'preserveAspectRatio="none" style="aspect-ratio: {:.3f}{}">{}</svg>'
)
_BOX = Markup(
    '<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" stroke="{}" stroke-dasharray="{}">'
    "<title>{}</title></rect>"
)
_KEY = Markup(
    '<span><svg width="22" height="8" aria-hidden="true"><path d="M0 4H22" stroke="{}" '
    'stroke-width="3" stroke-dasharray="{}"/></svg> <bdi>{}</bdi></span>'
)


class BoxTelling(RegionTelling):
    noun = "drawing"
    shape = "box"
    how_to_answer = "draw the boxes"

    def drawing(self, item: int, layers: Sequence[Layer], is_small: bool) -> Markup:
        pages = sorted({one.page for layer in layers for one in layer.answer.regions}) or [0]
        drawn = Markup().join(
            self._page(item, page, layers, is_small) for page in pages[:_MAX_DRAWN_PAGES]
        )
        keys = [(at, layer.name) for at, layer in enumerate(layers)]
        if not layers[1:]:
            used = {one.label for one in layers[0].answer.regions}
            keys = [(at, label) for at, label in enumerate(self.analysis.labels) if label in used]
        legend = (_KEY.format(category_colour(at), _dashes(layers, at), name) for at, name in keys)
        return drawn + Markup('<span class="legend">{}</span>').format(Markup().join(legend))

    def _page(self, item: int, page: int, layers: Sequence[Layer], is_small: bool) -> Markup:
        votes = self.analysis.votes
        sizes = (own.sizes[page] for own in votes.answers[votes.on_item(item)] if page in own.sizes)
        width, height = next(sizes, _UNKNOWN_SIZE)
        upload = (
            upload_in(_address(votes.text[item], page))
            if self.has_uploads and not is_small
            else None
        )
        image = (
            f"; background-image: url(./{UPLOAD_PAGE}?{urlencode({'path': upload})})"
            if upload
            else ""
        )
        boxes = (
            _BOX.format(
                *one.low,
                *(end - start for start, end in zip(one.low, one.high, strict=True)),
                self.colour(layers, at, one),
                _dashes(layers, at),
                tooltip(layer, row),
            )
            for at, layer in enumerate(layers)
            for row, one in enumerate(layer.answer.regions)
            if one.page == page
        )
        size = " small" if is_small or not layers[1:] else ""
        return _IMAGE.format(size, min(max(width / height, 0.2), 5), image, Markup().join(boxes))


def _dashes(layers: Sequence[Layer], place: int) -> str:
    return _DASHES[place % len(_DASHES) if layers[1:] else 0]


def _address(text: str, page: int) -> str:
    return "".join(text.split("\n")[page : page + 1])


class BoxTabulation(
    RegionTabulation,
    place={
        **dict.fromkeys(
            ("x", "y", "width", "height", "original_width", "original_height"), pa.float64()
        ),
        "item_index": pa.int64(),
    },
):
    folder = votes_column = BOXES
    task_category = "object-detection"
    task_column_names = (BOXES,)

    def write_beside(self, parquet_file: Path) -> None:
        """The merged boxes as COCO. Those of any but the items' own scheme carry its name."""
        import pyarrow.parquet as pq

        scheme = self.analysis.main_scheme
        ending = f".{scheme}.coco.json" if self.analysis.withheld_schemes else ".coco.json"
        items = pq.read_table(parquet_file, columns=["item"])["item"].to_pylist()
        parquet_file.with_suffix(ending).write_text(json.dumps(self.coco(scheme, items)), "utf-8")

    def coco(self, scheme: str, items: Iterable[str]) -> dict[str, Any]:
        votes, labels = self.analysis.votes, self.analysis.labels
        place_of = {item: place for place, item in enumerate(votes.items)}
        images, boxes = list[dict[str, Any]](), list[dict[str, Any]]()
        for name in items:
            item = place_of[name]
            # Without a hard answer, the image would pass for one that has nothing in it.
            if (hard := self.analysis.hard(scheme, item)) is None:
                continue
            sizes = {
                page: size
                for own in votes.answers[votes.on_item(item)]
                for page, size in own.sizes.items()
            }
            pages = {
                *range(votes.text[item].count("\n") + 1),
                *(one.get("item_index", 0) for one in hard),
            }
            for page in sorted(pages):
                width, height = sizes.get(page, _UNKNOWN_SIZE)
                image = {
                    "id": len(images) + 1,
                    "item": name,
                    "file_name": _address(votes.text[item], page),
                }
                on_it = [one for one in hard if one.get("item_index", 0) == page]
                size = (round(width), round(height)) if page in sizes or on_it else (None, None)
                images.append(image | dict(zip(("width", "height"), size, strict=True)))
                for box in on_it:
                    ids = {
                        "id": len(boxes) + 1,
                        "image_id": len(images),
                        "category_id": labels.index(box["label"]) + 1,
                    }
                    boxes.append(ids | _in_pixels(box, width, height))
        return {
            "info": {"description": f"{votes.name}, merged by lewidi's scheme {scheme}"},
            "categories": [{"id": at, "name": label} for at, label in enumerate(labels, start=1)],
            "images": images,
            "annotations": boxes,
        }


def _in_pixels(box: dict[str, Any], width: float, height: float) -> dict[str, Any]:
    scales = {"x": width, "y": height, "width": width, "height": height}
    place = [round(box[key] * scale / 100, 2) for key, scale in scales.items()]
    details = {one["control"]: one["answer"] for one in box.get(DETAILS, ())}
    area = round(place[2] * place[3], 2)
    return {
        "bbox": place,
        "area": area,
        "iscrowd": 0,
        "support": box["support"],
        "attributes": details,
    }
