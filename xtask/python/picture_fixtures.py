"""Writes small pictures of every kind with Pillow, and the pixels that Pillow reads from them."""

import io
import struct
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

HEIGHT, WIDTH = 18, 22
ORIENTATION = 0x0112
# The first column and row, and the steps across and down, of each pass of an interlaced PNG.
PASSES = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]


def scene(height: int = HEIGHT, width: int = WIDTH) -> NDArray[np.uint16]:
    """Slopes, sharp edges and some noise, in four channels that all differ."""
    y, x = np.mgrid[0:height, 0:width]
    planes = [x * 2500, y * 3000, (x // 5 + y // 7) % 2 * 45000, 55000 - (x + y) * 1200]
    noise = np.random.RandomState(17).randint(0, 9000, (height, width, 4))
    pixels: NDArray[np.uint16] = (np.stack(planes, -1) + noise).astype(np.uint16)
    return pixels


def colour(height: int = HEIGHT, width: int = WIDTH) -> Image.Image:
    return Image.fromarray((scene(height, width) >> 8).astype(np.uint8))


def saved(image: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def plain_png(
    pixels: NDArray[Any], bits: int, interlaced: bool = False, last_chunks: Sequence[bytes] = ()
) -> bytes:
    """The kinds of PNG that Pillow does not write."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    def packed(row: NDArray[Any]) -> bytes:
        digits = row.reshape(-1, 1) >> np.arange(bits)[::-1] & 1
        return b"\0" + np.packbits(digits.astype(np.uint8)).tobytes()

    height, width, channels = pixels.shape
    kind = [0, 4, 2, 6][channels - 1]
    parts = [pixels[y::dy, x::dx] for x, y, dx, dy in PASSES] if interlaced else [pixels]
    rows = b"".join(packed(row) for part in parts for row in part)
    header = struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, interlaced)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), *last_chunks, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def turned(orientation: int) -> Image.Exif:
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    return exif


def pictures() -> Iterator[tuple[str, bytes]]:
    rgba = colour()
    rgb, grey, palette = rgba.convert("RGB"), rgba.convert("L"), rgba.convert("RGB").quantize(40)
    for name, mode in [("1-bit", "1"), ("grey", "L"), ("rgb", "RGB"), ("rgba", "RGBA")]:
        yield f"{name}.png", saved(rgba.convert(mode), "PNG")
        yield f"{name}.bmp", saved(rgba.convert(mode), "BMP")
    yield "grey-alpha.png", saved(rgba.convert("LA"), "PNG")
    yield "grey-key.png", saved(grey, "PNG", transparency=grey.getpixel((3, 3)))
    yield "rgb-key.png", saved(rgb, "PNG", transparency=rgb.getpixel((3, 3)))
    yield "palette.png", saved(palette, "PNG")
    yield "palette-4-bit.png", saved(rgb.quantize(16), "PNG", bits=4)
    yield "palette-alpha.png", saved(palette, "PNG", transparency=bytes(range(0, 240, 6)))
    yield "grey-2-bit.png", plain_png(scene()[..., :1] >> 14, 2)
    yield "grey-4-bit.png", plain_png(scene()[..., :1] >> 12, 4)
    yield "interlaced.png", plain_png(scene()[..., :3] >> 8, 8, interlaced=True)
    for channels, name in enumerate(["grey", "grey-alpha", "rgb", "rgba"], 1):
        yield f"{name}-16-bit.png", plain_png(scene()[..., :channels], 16)
    yield "turned-6.png", saved(rgb, "PNG", exif=turned(6))
    late_exif = b"eXIf" + turned(8).tobytes().removeprefix(b"Exif\0\0")
    yield "turned-late.png", plain_png(scene()[..., :1] >> 8, 8, last_chunks=[late_exif])
    yield "one-row.png", saved(colour(1, 3).convert("RGB"), "PNG")
    yield "one-column.png", saved(colour(3, 1).convert("RGB"), "PNG")

    yield "palette.bmp", saved(palette, "BMP")

    yield "palette.gif", saved(palette, "GIF", interlace=False)
    yield "interlaced.gif", saved(palette, "GIF", interlace=True)
    yield "grey.gif", saved(grey, "GIF")
    yield "transparent.gif", saved(palette, "GIF", transparency=3)
    yield "animated.gif", saved(palette, "GIF", save_all=True, append_images=[grey])

    yield "grey.jpg", saved(grey, "JPEG")
    for name in ["4:4:4", "4:2:2", "4:2:0"]:
        yield f"{name.replace(':', '')}.jpg", saved(rgb, "JPEG", subsampling=name)
    yield "odd.jpg", saved(colour(17, 19).convert("RGB"), "JPEG")
    yield "progressive.jpg", saved(rgb, "JPEG", progressive=True)
    yield "restarts.jpg", saved(rgb, "JPEG", restart_marker_blocks=1)
    yield "rgb.jpg", saved(rgb, "JPEG", keep_rgb=True)
    yield "cmyk.jpg", saved(Image.frombytes("CMYK", rgba.size, rgba.tobytes()), "JPEG")
    for orientation in range(2, 9):
        yield f"turned-{orientation}.jpg", saved(grey, "JPEG", exif=turned(orientation))


def pixels(name: str, file: bytes) -> NDArray[Any]:
    """What the picture shows. Pillow cuts colours of 16 bits to 8, so those are the scene's own."""
    if "16-bit" in name:
        return scene()[..., : {0: 1, 4: 2, 2: 3, 6: 4}[file[25]]]
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    is_grey = image.mode in ("1", "L", "LA") and not name.endswith(".gif")
    mode = ("L" if is_grey else "RGB") + ("A" if image.has_transparency_data else "")
    return np.atleast_3d(np.asarray(image.convert(mode)))


def main(folder: Path) -> None:
    with zipfile.ZipFile(folder / "pillow.npz", "w") as archive:
        for name, file in pictures():
            (folder / name).write_bytes(file)
            array = io.BytesIO()
            np.save(array, pixels(name, file))
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), array.getvalue(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
