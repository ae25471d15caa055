"""The back end for explorers, and for any picture where matplotlib is not installed."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from mlinfra.tables import printable
from mlinfra.viz import layout, style
from mlinfra.viz.layout import Frame
from mlinfra.viz.marks import SHAPES, Area, Dots, Line, Mark, Text, placed

if TYPE_CHECKING:
    from mlinfra.viz.panel import Panel

_FAR = 1e5  # points: a browser drops a shape that reaches much further


def document(panels: Sequence["Panel"], css: str = "", width: float = style.WIDTH) -> str:
    """Panels as an SVG element, which is also a whole SVG file."""
    wide, tall = (72 * inches for inches in layout.size(panels, width))
    frames = layout.frames(panels, width)
    drawn = (_panel(*each, tall) for each in zip(panels, frames, strict=True))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {wide:g} {tall:g}" role="img" '
        f'aria-label="{_escaped(" ".join(panel.alt for panel in panels))}" style="{css}" '
        'font-family="DejaVu Sans,Verdana,sans-serif" stroke-linejoin="round">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(drawn)}</svg>'
    )


def colour(given: Any) -> str:
    """A colour as CSS. Only those of matplotlib's own, such as "tab:blue", need matplotlib."""
    if isinstance(given, str) and re.fullmatch(r"#[0-9a-fA-F]{3,8}|[a-z]{3,}", given):
        return given
    from matplotlib.colors import to_hex

    return to_hex(given, keep_alpha=True)


def _escaped(text: str) -> str:
    return escape(text if text.isprintable() else printable(" ".join(text.split())))


def _panel(panel: "Panel", frame: Frame, height: float) -> str:
    """A group whose origin is the axes' lower left corner."""
    shapes = dots = words = ""
    for mark in placed(panel.marks, frame):
        if isinstance(mark, Text):
            words += _text(mark, *frame.points(*mark.at))
        elif isinstance(mark, Dots):
            dots += _shape(mark, frame)
        else:
            shapes += _shape(mark, frame)
    title = Text(panel.title, (0, 0), (1e-3, 10), size=style.TITLE_SIZE, bold=True)
    words += _text(title, frame.edge - frame.left, frame.tall)
    if frame.plotted:  # an inner <svg> clips, and needs no id that another picture could share
        wide, tall = f"{frame.wide:.1f}", f"{frame.tall:.1f}"
        box = f'y="-{tall}" width="{wide}" height="{tall}" viewBox="0 -{tall} {wide} {tall}"'
        box += f' style="width:{wide}px;height:{tall}px;overflow:hidden"'  # against a page's CSS
        shapes = f"{''.join(_axes(frame))}<svg {box}>{shapes}</svg>"
        shapes += _stroke(f"M0 -{tall}V0H{wide}", style.GREY)
    place = f"translate({frame.left:.1f} {height - frame.bottom:.1f})"
    return f'<g transform="{place}" aria-hidden="true">{shapes}{dots}{words}</g>'


def _stroke(path: str, ink: str) -> str:
    return f'<path d="{path}" fill="none" stroke="{ink}" stroke-width=".8"/>'


def _axes(frame: Frame) -> Iterator[str]:
    """The grid, the ticks and their labels, and the axes' names."""
    across, up = frame.ticks()
    x_gap, y_gap = (3.5 if axis.names else 7 for axis in (frame.x, frame.y))
    grid = ticks = ""
    for at, label in across:
        x = frame.x.share(at) * frame.wide
        yield _text(Text(label, (0, 0), (0, -x_gap)), x, 0)
        if not frame.x.names:
            grid, ticks = f"{grid}M{x:.1f} 0V{-frame.tall:.1f}", f"{ticks}M{x:.1f} 0v3.5"
    for at, label in up:
        y = frame.y.share(at) * frame.tall
        yield _text(Text(label, (0, 0), (-y_gap, 0)), 0, y)
        if not frame.y.names:
            grid, ticks = f"{grid}M0 {-y:.1f}H{frame.wide:.1f}", f"{ticks}M0 {-y:.1f}h-3.5"
    yield _stroke(grid, style.PALE) + _stroke(ticks, style.GREY)
    below = x_gap + style.SMALL * style.LEADING * max(
        t.count("\n") + 1 for _, t in [*across, (0, "")]
    )
    aside = y_gap + 72 * max((style.text_width(label) for _, label in up), default=0)
    size = style.FONT_SIZE
    yield _text(Text(frame.x.label, (0, 0), (0, -2), size=size), frame.wide / 2, -below)
    yield _text(Text(frame.y.label, (0, 0), size=size, upright=True), -aside - 9, frame.tall / 2)


def _shape(mark: Mark, frame: Frame) -> str:
    """Paths with a slot for each number, which are then filled at once."""
    assert isinstance(mark, Line | Area | Dots)
    across, up = frame.points(mark.xs, mark.ys)
    known, width = np.isfinite(across + up), f'stroke-width="{mark.width:g}"'
    if isinstance(mark, Line):
        joined = np.append(False, known[:-1])[known]
        path = "".join(np.where(joined, "L%.1f %.1f", "M%.1f %.1f").tolist())
        dashes = f' stroke-dasharray="{3.7 * mark.width:g} {1.6 * mark.width:g}"' * mark.dashed
        slots = f'<path d="{path}" fill="none" stroke="{colour(mark.colour)}" {width}{dashes}/>'
    else:
        look = f'fill="{colour(mark.colour)}" fill-opacity="{mark.opacity:g}"'
        look += f' stroke="{colour(mark.edge)}" {width}' if mark.edge else ""
        if isinstance(mark, Dots):  # a path each, so that faint dots add up
            known &= frame.holds(across, up)
            slots = f'<path d="M%.1f %.1f{_outline(mark.shape, mark.size)}" {look}/>' * known.sum()
        else:
            across, up, known = np.atleast_2d(across, up, known)
            known = known.all(axis=1)
            path = f"M{'%.1f %.1f ' * across.shape[1]}z" * known.sum()
            slots = f'<path d="{path}" {look}/>'
    numbers = np.stack([across[known], -up[known]], axis=-1).clip(-_FAR, _FAR)
    return str(slots % tuple(numbers.ravel().tolist()))


@lru_cache(maxsize=64)
def _outline(shape: str, size: float) -> str:
    """A dot's outline, from its centre."""
    if shape == "●":
        arc = f"a{size / 2:g} {size / 2:g} 0 0 0"
        return f"m{-size / 2:g} 0{arc} {size:g} 0{arc} {-size:g} 0z"
    steps = np.diff(size * SHAPES[shape], axis=0, prepend=0)
    return f"m{' '.join(f'{dx:.2f} {-dy:.2f}' for dx, dy in steps)}z"


def _text(mark: Text, across: Any, up: Any) -> str:
    (dx, dy), lines, pitch = mark.nudge, mark.text.split("\n"), mark.size * style.LEADING
    x, y = float(across + dx), -float(up + dy)
    if not (mark.text and abs(x) + abs(y) < _FAR):
        return ""
    side, rise = (0 if by > 0 else 1 if by < 0 else 0.5 for by in (dx, -dy))
    tall = pitch * (len(lines) - 1) + mark.size
    top = y - rise * tall
    look = f'font-size="{mark.size:g}" fill="{colour(mark.colour)}" '
    look += f'text-anchor="{("start", "middle", "end")[int(2 * side)]}"'
    look += ' font-weight="bold"' * mark.bold + ' font-style="italic"' * mark.italic
    look += f' transform="rotate(-90 {x:.1f} {y:.1f})"' * mark.upright
    halo = ""
    if mark.halo:
        wide = 72 * style.text_width(mark.text, mark.size)
        corner = f"M{x - side * wide - style.HALO:.1f} {top - style.HALO:.1f}"
        wide, tall = wide + 2 * style.HALO, tall + 2 * style.HALO
        halo = f'<path d="{corner}h{wide:.1f}v{tall:.1f}h{-wide:.1f}z" fill="white"/>'
    return halo + "".join(
        f'<text x="{x:.1f}" y="{top + 0.78 * mark.size + n * pitch:.1f}" {look}>'
        f"{_escaped(line)}</text>"
        for n, line in enumerate(lines)
    )
