"""One page of a PDF."""

from pathlib import Path

import pypdfium2
from PIL import Image

from coverdrone.core.errors import InputError
from coverdrone.maps.drawing.sheet import Box, Sheet

_OVERSAMPLING = 2  # PDFium draws no line thinner than a pixel


def pdf_sheet(path: Path, number: str | None) -> Sheet:
    try:
        document = pypdfium2.PdfDocument(path.read_bytes())
        pages = len(document)
        if number is not None and number not in map(str, range(1, pages + 1)):
            raise InputError(f"there is no page {number}: it has {pages}")
        page = document[int(number or 1) - 1]
    except pypdfium2.PdfiumError as error:
        raise InputError(f"not a PDF that can be read ({error})") from None
    width, height = page.get_size()

    def render(box: Box, size: tuple[int, int]) -> Image.Image:
        margins = box.west, box.south, width - box.east, height - box.north
        bitmap = page.render(_OVERSAMPLING * size[0] / box.width, crop=margins, grayscale=True, draw_annots=False)
        image: Image.Image = bitmap.to_pil()
        return image.convert("L").resize(size, Image.Resampling.BOX)

    notes = [f"Read page 1 of {pages}; name another as {path.name}#page=2."] * (pages > 1 and number is None)
    return Sheet(Box(0, 0, width, height), render, notes=tuple(notes))
