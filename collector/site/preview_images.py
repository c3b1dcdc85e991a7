"""The picture in the preview of a link to a kernel: its conclusion, bars, label and credit.

A site can have a thousand, so each letter is drawn only once, and the picture has 16 colours.
"""

import functools
import importlib.util
import struct
import textwrap
from pathlib import Path

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from collector.analysis.evaluation import Result
from collector.model import units
from collector.results.conclusions import conclusion_of
from collector.results.provenance import qualifiers
from collector.site import chart_styles
from collector.site.outcomes import outcome_of
from collector.site.variant_rows import VariantRow, variant_chart

WIDTH, HEIGHT = 800, 420
_LEFT, _ROOM = 44, 720
_MOST_BARS = 4
# The palette: white, seven shades up to the ink, seven up to the conclusion's colour, and blue.
_SHADES = 7
_GREY, _TONE, _BLUE = 3, 14, 15
_INK_COLOUR = "#1d2125"

Pixels = NDArray[np.uint8]


def preview_image(result: Result, site_name: str) -> bytes:
    manifest, outcome = result.manifest, outcome_of(result)
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    pixels[:, :12] = _TONE
    _write(pixels, _LEFT, 18, manifest.kernel, 34, is_bold=True)
    about = " · ".join(filter(None, (manifest.title, units.parameters(manifest.params))))
    _write(pixels, _LEFT, 62, about, 20)
    end = _write(pixels, _LEFT, 94, outcome.lead, 64, is_bold=True, is_toned=True)
    _write(pixels, end + 16, 136, _beside_the_lead(result), 22, _LEFT + _ROOM - end - 16)
    if outcome.is_sound:
        for place, row in enumerate(_rows(result)):
            _draw_bar(pixels, 194 + 34 * place, row, result)
    else:
        reason = conclusion_of(result).reason.replace("`", "")
        for place, line in enumerate(textwrap.wrap(reason, 68, max_lines=4, placeholder=" …")):
            _write(pixels, _LEFT, 194 + 30 * place, line, 20)
    pixels[340, _LEFT : _LEFT + _ROOM] = 1
    end = _write(pixels, _LEFT, 348, manifest.data_source, 22, is_bold=True)
    notes = " · ".join((*qualifiers(manifest), f"output {result.output_words}"))
    _write(pixels, end + 12, 350, notes, 20, _LEFT + _ROOM - end - 12)
    _write(pixels, _LEFT, 380, f"Credit: {manifest.credit}" if manifest.credit else site_name, 20)
    return _png(pixels, _palette(chart_styles.colour(outcome.word)))


def _png(pixels: Pixels, palette: bytes) -> bytes:
    """Two pixels to a byte. Pillow's writer alone would take longer than all of the rest."""
    pairs = pixels.view("<u2")
    # Each row starts with a zero, which says that it has no filter.
    rows = np.zeros((HEIGHT, 1 + WIDTH // 2), np.uint8)
    # The product's high byte is the first pixel times 16, plus the second.
    rows[:, 1:] = (pairs * np.uint16(0x1001)).astype("<u2", copy=False).view(np.uint8)[:, 1::2]
    chunks = (
        b"IHDR" + struct.pack(">IIBB3x", WIDTH, HEIGHT, 4, 3),
        b"PLTE" + palette,
        b"IDAT" + isal_zlib.compress(rows.data, 1),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + isal_zlib.crc32(chunk).to_bytes(4)
        for chunk in chunks
    )


def _beside_the_lead(result: Result) -> str:
    outcome, baseline = outcome_of(result), result.baseline
    if outcome.word in ("faster", "slower") and baseline:
        return f"than {'the baseline' if baseline is result.listed_baseline else baseline.name}"
    if outcome.is_sound and result.shown:
        return outcome.detail or result.shown.judged_time_text
    return ""


def _rows(result: Result) -> list[VariantRow]:
    """Where there are too many, the iterations on the way go first."""
    rows = [row for row in variant_chart(result, result.versus).rows if row.bar is not None]
    main = (result.baseline, result.shown)
    kept = sorted(rows, key=lambda row: (row.variant not in main, not row.is_beside))[:_MOST_BARS]
    return sorted(kept, key=rows.index)


def _draw_bar(pixels: Pixels, top: int, row: VariantRow, result: Result) -> None:
    variant, left = row.variant, _LEFT + 250
    is_here = variant.label == result.manifest.data_source
    name = row.name if is_here else f"{variant.label} {row.name}"
    _write(pixels, _LEFT, top, name, 20, 240)
    right = left + max(2, round(3.5 * (row.bar or 0)))
    fill = _TONE if variant is result.shown else _BLUE if row.is_beside else _GREY
    pixels[top + 3 : top + 23, left:right] = fill
    _write(pixels, right + 10, top, variant.judged_time_text, 20, WIDTH - right - 20)


def _write(
    pixels: Pixels,
    left: int,
    top: int,
    text: str,
    size: int,
    room: int = _ROOM,
    is_bold: bool = False,
    is_toned: bool = False,
) -> int:
    """Writes one line, cut to fit its room, and returns where it ends."""
    if not text:
        return left
    line = _line(text[:_ROOM], size, room, is_bold, is_toned)
    height, width = line.shape
    pixels[top : top + height, left : left + width] = line
    return left + int(width)


@functools.lru_cache(maxsize=64)
def _line(text: str, size: int, room: int, is_bold: bool, is_toned: bool) -> Pixels:
    letters = [_letter(each, size, is_bold, is_toned) for each in text]
    line = np.concatenate(letters, axis=1)
    if line.shape[1] > room:
        dots = _letter("…", size, is_bold, is_toned)
        ends = np.cumsum([letter.shape[1] for letter in letters])
        line = np.concatenate([*letters[: ends.searchsorted(room - dots.shape[1])], dots], axis=1)
    return line


@functools.cache
def _letter(letter: str, size: int, is_bold: bool, is_toned: bool) -> Pixels:
    """As places in the palette."""
    font, letter = _font(size, is_bold), letter if letter.isprintable() else " "
    cell = Image.new("L", (max(1, round(font.getlength(letter))), round(1.25 * size)))
    ImageDraw.Draw(cell).text((0, size), letter, 255, font, anchor="ls")
    shades = np.rint(np.asarray(cell) / 255 * _SHADES).astype(np.uint8)
    return np.where(shades > 0, shades + _SHADES * is_toned, 0).astype(np.uint8)


@functools.cache
def _font(size: int, is_bold: bool) -> ImageFont.FreeTypeFont:
    """Lato, which comes with MkDocs, so that no font of the system is needed."""
    spec = importlib.util.find_spec("mkdocs")
    assert spec is not None
    assert spec.origin is not None
    name = f"themes/readthedocs/css/fonts/lato-{'bold' if is_bold else 'normal'}.woff"
    layout = ImageFont.Layout.BASIC
    return ImageFont.truetype(Path(spec.origin).parent / name, size, layout_engine=layout)


@functools.cache
def _palette(tone: str) -> bytes:
    shades = [
        255 + (channel - 255) * step // _SHADES
        for colour in (_INK_COLOUR, tone)
        for step in range(1, _SHADES + 1)
        for channel in ImageColor.getrgb(colour)
    ]
    return bytes([255, 255, 255, *shades, *ImageColor.getrgb(chart_styles.BESIDE)])
