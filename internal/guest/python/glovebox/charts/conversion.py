"""Turns a picture in any usual format into the PNG that the server takes."""

import io

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_LONGEST_SIDE = 2000  # pixels
_MOST_PIXELS = 30_000_000  # more would take the memory that the code has


def to_png(content: bytes) -> bytes:
    """Return a PNG as it is, and any other picture at a size that suits a screen."""
    if content.startswith(_SIGNATURE):
        return content
    from PIL import Image, ImageOps

    with Image.open(io.BytesIO(content)) as picture:
        picture.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))
        if picture.width * picture.height > _MOST_PIXELS:
            raise ValueError(f"a picture of {picture.width} by {picture.height} pixels is too large to show")
        upright = ImageOps.exif_transpose(picture).convert("RGBA" if picture.has_transparency_data else "RGB")
    upright.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    png = io.BytesIO()
    upright.save(png, "png", compress_level=3)
    return png.getvalue()
