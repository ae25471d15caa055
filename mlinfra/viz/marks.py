"""The marks that a panel holds. They are drawn in order, with dots on top, and then text.

Places are in the units of the axes, and widths, sizes and nudges in points. Where a mark takes
arrays, a single number stands for all. Lines, areas, dots and text are all that a back end draws:
every other mark is made of those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from mlinfra.errors import InputError
from mlinfra.viz import style
from mlinfra.viz.layout import Frame

__all__ = ["Area", "Arrow", "Bar", "Box", "Dots", "Line", "Mark", "Point", "Text"]

Point = tuple[float, float]


def _corners(count: int, turn: float, *radii: float) -> Any:
    angles = np.radians(turn + np.arange(count) * 360 / count)
    return (np.resize(radii, count) * [np.cos(angles), np.sin(angles)]).T


# The outline of each shape of dot, for a size of 1.
SHAPES = {
    "●": _corners(20, 0, 0.5),
    "■": _corners(4, 45, 0.7),
    "▲": _corners(3, 90, 0.68),
    "◆": _corners(4, 0, 0.68),
    "▼": _corners(3, 270, 0.68),
    "★": _corners(10, 90, 0.6, 0.24),
}


def _arrays(*values: Any) -> Sequence[Any]:
    """Numbers or arrays, as arrays of one shape."""
    return np.broadcast_arrays(*(np.array(each, dtype=float, ndmin=1) for each in values))


class Mark:
    """Anything that a panel can hold."""

    def parts(self, frame: Frame, earlier: Sequence["Mark"]) -> Iterable["Mark"]:
        """This mark as lines, areas, dots and text, given the ones that are already placed."""
        return [self]


@dataclass(frozen=True, eq=False)
class _Points(Mark):
    xs: Any
    ys: Any
    colour: str = style.BLUE

    def __post_init__(self) -> None:
        try:
            xs, ys = _arrays(self.xs, self.ys)
        except (TypeError, ValueError) as error:
            raise InputError(f"A mark needs numbers, as many across as up: {error}") from None
        vars(self).update(xs=xs, ys=ys)


@dataclass(frozen=True, eq=False)
class Line(_Points):
    """A line through points, with a gap at each NaN."""

    width: float = 2
    dashed: bool = False

    @classmethod
    def through(cls, points: Iterable[Point], colour: str = style.GREY, width: float = 1.2) -> Self:
        """A wire in a diagram."""
        xs, ys = zip(*points, strict=True)
        return cls(xs, ys, colour, width)

    @classmethod
    def uprights(cls, xs: Any, lows: Any, highs: Any, colour: str, width: float = 1.2) -> Self:
        """A separate stroke from low to high at each of `xs`."""
        xs, lows, highs, gaps = _arrays(xs, lows, highs, np.nan)
        return cls(np.repeat(xs, 3), np.stack([lows, highs, gaps], 1).ravel(), colour, width)


@dataclass(frozen=True, eq=False)
class Area(_Points):
    """A filled polygon, or one for each row of `xs` and `ys`. `edge` is its outline's colour."""

    _: KW_ONLY
    opacity: float = 1
    edge: str = ""
    width: float = 1


@dataclass(frozen=True, eq=False)
class Dots(_Points):
    """A dot at each point, shaped as one of ● ■ ▲ ◆ ▼ ★. With a colour of "none" it is hollow."""

    colour: str = style.INK
    size: float = 7
    _: KW_ONLY
    shape: str = "●"
    opacity: float = 1
    edge: str = ""
    width: float = 0.8  # of the edge

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shape not in SHAPES:
            raise InputError(f"A dot's shape is one of {' '.join(SHAPES)}, not {self.shape!r}.")


@dataclass(frozen=True)
class Text(Mark):
    """Text at a point, moved by `nudge` and aligned away from it. A pale colour is darkened."""

    text: str
    at: Point
    nudge: Point = (0, 0)
    colour: str = style.INK
    _: KW_ONLY
    size: float = style.SMALL
    bold: bool = False
    italic: bool = False
    upright: bool = False  # reads from the bottom up
    halo: bool = False  # a white ground, where a line may cross
    relative: bool = False  # `at` runs from (0, 0) to (1, 1) over the axes

    def parts(self, frame: Frame, earlier: Sequence[Mark]) -> Iterable[Mark]:
        at = (frame.x.value(self.at[0]), frame.y.value(self.at[1])) if self.relative else self.at
        ink = style.ink_for(self.colour)
        return [replace(self, text=str(self.text), at=at, colour=ink, relative=False)]


@dataclass(frozen=True, eq=False)
class Bar(Mark):
    """Bars centred on the rows `at`, or on the columns if `upright`, that run on from `start`."""

    at: Any
    length: Any
    colour: str = style.BLUE
    _: KW_ONLY
    start: Any = 0
    thickness: Any = 0.62
    upright: bool = False
    opacity: float = 1
    edge: str = ""
    width: float = 0.8  # of the edge

    def parts(self, frame: Frame, earlier: Sequence[Mark]) -> Iterable[Mark]:
        at, length, start, thick = _arrays(self.at, self.length, self.start, self.thickness)
        along = start[:, None] + length[:, None] * [0, 1, 1, 0]
        across = at[:, None] + thick[:, None] * [-0.5, -0.5, 0.5, 0.5]
        xs, ys = (across, along) if self.upright else (along, across)
        return [Area(xs, ys, self.colour, opacity=self.opacity, edge=self.edge, width=self.width)]


@lru_cache(maxsize=16)
def _rounded(steps: int) -> tuple[Any, Any]:
    """For so many points in each of four corners: their sides, and their places on a circle."""
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, steps)).ravel() * np.pi / 2
    sides = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], steps, axis=0)
    return sides, np.transpose([np.cos(angles), np.sin(angles)])


@dataclass(frozen=True)
class Box(Mark):
    """A tinted box with text in it, for a diagram. A `radius` of half its size makes a circle."""

    text: str
    centre: Point
    size: Point
    colour: str = style.BLUE
    _: KW_ONLY
    bold: bool = False
    radius: float = 0.7

    def parts(self, frame: Frame, earlier: Sequence[Mark]) -> Iterable[Mark]:
        sides, arcs = _rounded(5 + int(self.radius))
        inner = np.divide(self.size, 2) - self.radius
        xs, ys = (self.centre + sides * inner + self.radius * arcs).T
        fill = Area(xs, ys, style.tint(self.colour, 0.16), edge=self.colour)
        return [fill, Text(self.text, self.centre, bold=self.bold)]


@dataclass(frozen=True)
class Arrow(Mark):
    """An arrow between two points, with a head at the end or at `both` ends."""

    start: Point
    end: Point
    colour: str = style.GREY
    width: float = 1.4
    both: bool = False

    def parts(self, frame: Frame, earlier: Sequence[Mark]) -> Iterable[Mark]:
        tail, tip = (complex(*frame.points(*at)) for at in (self.start, self.end))
        way = (tip - tail) / (abs(tip - tail) or 1)  # as complex numbers, which turn easily
        back = -3.5 - 1.7 * self.width
        head = way * (np.array([0, 1 + 0.5j, 1 - 0.5j]) * back - 1)
        heads = np.array([tip + head, tail - head][: 1 + self.both])
        shaft = np.array([tail - way * back * self.both, tip + way * back])
        yield Line(*frame.data(shaft.real, shaft.imag), self.colour, self.width)
        yield Area(*frame.data(heads.real, heads.imag), self.colour)


def placed(marks: Iterable[Mark], frame: Frame) -> list[Mark]:
    """Marks as the lines, areas, dots and text that a back end draws, in order."""
    parts: list[Mark] = []
    for mark in marks:
        parts += list(mark.parts(frame, parts))
    words = [part for part in parts if isinstance(part, Text) and part.text]
    return [*(part for part in parts if not isinstance(part, Text)), *words]
