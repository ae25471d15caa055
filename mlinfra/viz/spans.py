"""The marks that draw a timeline: its spans, its messages and its cursor.

What is drawn depends on the width of the axes. Spans that are too narrow to see are merged, so the
size of the picture has a limit, however many spans there are.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlinfra.errors import InputError
from mlinfra.units import fitting_unit, measure, show_range
from mlinfra.viz import style
from mlinfra.viz.axis import Axis, label_with_unit
from mlinfra.viz.frame import Frame
from mlinfra.viz.labels import Key
from mlinfra.viz.lanes import Lanes, Window
from mlinfra.viz.marks import Arrow, Bar, Line, Mark, Text
from mlinfra.viz.panel import Panel

# In inches. Rows get thinner when there are many, until they reach the smallest height.
_TALLEST_ROW = 0.36
_THINNEST_ROW = 0.03
_HEIGHT_OF_ALL_ROWS = 4.6
_MARGINS = 0.72  # above and below the axes, without a title
_TITLE_HEIGHT = 0.35
_LEGEND_ROW_HEIGHT = 0.2
_LEGEND_WIDTH = 6.5  # about the width of the axes
_LEGEND_ENTRY_PADDING = 0.35
_LANE_NAME_HEIGHT = 0.14

_LONGEST_LANE_NAME = 20  # characters

# As fractions of a row. Arrows need space between the rows.
_THICKNESS = 0.84
_THICKNESS_WITH_MESSAGES = 0.58

# In points
_NARROWEST_SPAN = 1.0  # narrower ones are merged
_NARROWEST_OUTLINED = 4
_NARROWEST_HIGHLIGHT = 3
_LABEL_SIZE = 8
_LABEL_PADDING = 3

# With more spans than this in view, wider ones are merged too. Browsers are slow beyond it.
_MOST_RECTANGLES = 4000
_MOST_ARROWS = 120
_SHADES = 4  # of merged spans, from a lane that is mostly idle to one that is always busy
_SHORTEST_CUT_LABEL = 5  # characters
_FUTURE_FADE = 0.75
_DARK_COLORS = (style.BLUE, style.GREEN, style.RED, style.GREY, style.INK)


@dataclass(frozen=True)
class TimeScale:
    """Converts between a timeline's times and the numbers on the horizontal axis."""

    origin: float
    unit: str

    @classmethod
    def for_window(cls, lanes: Lanes, window: Window) -> "TimeScale":
        """Choose the unit in which the times of a window are easiest to read."""
        largest = max(abs(time - lanes.origin) for time in window)
        return cls(lanes.origin, fitting_unit(largest, lanes.unit))

    def position(self, times: Any) -> Any:
        """Convert times to positions on the axis."""
        unit_size, _ = measure(self.unit)
        return (times - self.origin) / unit_size


def timeline_panel(
    lanes: Lanes,
    window: Window | None = None,
    *,
    now: float | None = None,
    selected: int | None = None,
    has_heading: bool = True,
) -> Panel:
    """Draw the part of a timeline that is in a window, with the span `selected` outlined.

    Without `has_heading`, the title and the legend are left to the caller.
    """
    window = checked_window(window or lanes.whole)
    scale = TimeScale.for_window(lanes, window)
    start, end = window
    label = label_with_unit("Time", scale.unit or "arbitrary units")
    x = Axis(label, scale.position(start), scale.position(end))

    marks: list[Mark] = [_Spans(lanes, scale, now)]
    if now is not None and now <= end:
        marks.append(_Cursor(lanes, scale, now))
    marks.append(_Messages(lanes, scale, now))
    if selected is not None:
        marks.append(_Highlight(lanes, scale, selected))

    row_height = float(np.clip(_HEIGHT_OF_ALL_ROWS / lanes.row_count, _THINNEST_ROW, _TALLEST_ROW))
    height = _MARGINS + lanes.row_count * row_height
    top = -0.5  # the upper edge of row 0
    title = lanes.title if has_heading else ""
    if title:
        height += _TITLE_HEIGHT
    if has_heading and len(lanes.legend) > 1:
        marks.append(Key(lanes.legend))
        legend_height = _legend_height(lanes.legend)
        height += legend_height
        top -= legend_height / row_height

    y = Axis("", lanes.row_count - 0.5, top, names=_row_names(lanes, row_height))
    return Panel(title, marks, _alt_text(lanes, window), x, y, height=height)


def checked_window(window: Any) -> Window:
    """Return a window as two floats, or raise `InputError` if it is not a range of times."""
    try:
        start, end = map(float, window)
        if start < end and math.isfinite(end - start):
            return start, end
    except (TypeError, ValueError):
        pass
    raise InputError(f"A window is (start, end), with the start first, not {window!r:.60}.")


def _legend_height(legend: Iterable[str]) -> float:
    width = sum(style.text_width(name) + _LEGEND_ENTRY_PADDING for name in legend)
    return _LEGEND_ROW_HEIGHT * math.ceil(width / _LEGEND_WIDTH)


def _row_names(lanes: Lanes, row_height: float) -> tuple[str, ...]:
    """Name the first row of each lane. A name is left out if it would overlap the one above."""
    names = [""] * lanes.row_count
    last_named = -math.inf
    for lane, row in lanes.first_row_of_lane.items():
        if (row - last_named) * row_height >= _LANE_NAME_HEIGHT:
            names[row] = shortened(" ".join(lane.split()), _LONGEST_LANE_NAME)
            last_named = row
    return tuple(names)


def shortened(text: str, most_characters: int) -> str:
    """Cut a text that is too long, and end it with an ellipsis."""
    return text if len(text) <= most_characters else f"{text[: most_characters - 1]}…"


def _alt_text(lanes: Lanes, window: Window) -> str:
    start, end = window
    times = show_range(start - lanes.origin, end - lanes.origin, lanes.unit)
    text = (
        f"A timeline of {len(lanes.spans):,} spans on {len(lanes.first_row_of_lane):,} lanes, "
        f"shown from {times}. The kinds of span are: {', '.join(lanes.legend)}."
    )
    return f"{lanes.title}. {text}" if lanes.title else text


def _thickness(lanes: Lanes) -> float:
    return _THICKNESS_WITH_MESSAGES if lanes.messages else _THICKNESS


def _bars(frame: Frame, rows: Any, lefts: Any, rights: Any, color: str, **look: Any) -> Mark:
    """Make one mark of many rectangles, whose left and right edges are given in points."""
    starts = frame.x.value(lefts / frame.width)
    ends = frame.x.value(rights / frame.width)
    (area,) = Bar(rows, ends - starts, color, start=starts, **look).parts(frame, [])
    return area


@dataclass(frozen=True, eq=False)
class _Spans(Mark):
    """The spans that are in view."""

    lanes: Lanes
    scale: TimeScale
    now: float | None

    def parts(self, frame: Frame, earlier: Sequence[Mark]) -> Iterable[Mark]:
        lanes = self.lanes
        lefts = frame.x.share(self.scale.position(lanes.start)) * frame.width
        rights = frame.x.share(self.scale.position(lanes.end)) * frame.width
        (visible,) = np.nonzero((rights >= 0) & (lefts <= frame.width))
        lefts = lefts[visible].clip(0, frame.width)
        rights = rights[visible].clip(0, frame.width)

        narrowest = _NARROWEST_SPAN
        if len(visible) > _MOST_RECTANGLES:
            narrowest = max(narrowest, lanes.row_count * frame.width / _MOST_RECTANGLES)
        is_wide = rights - lefts >= narrowest

        yield from self._separators(frame)
        yield from self._merged(
            frame, visible[~is_wide], lefts[~is_wide], rights[~is_wide], narrowest
        )
        yield from self._separate(frame, visible[is_wide], lefts[is_wide], rights[is_wide])
        yield from self._labels(frame, visible[is_wide], lefts[is_wide], rights[is_wide])

    def _separators(self, frame: Frame) -> Iterator[Mark]:
        """If some lane has several rows, draw a line between each lane and the next."""
        first_rows = np.array(list(self.lanes.first_row_of_lane.values()))
        if 1 < len(first_rows) < self.lanes.row_count:
            xs = np.tile([frame.x.low, frame.x.high, np.nan], len(first_rows) - 1)
            yield Line(xs, np.repeat(first_rows[1:] - 0.5, 3), style.GREY, width=0.3)

    def _separate(self, frame: Frame, indexes: Any, lefts: Any, rights: Any) -> Iterator[Mark]:
        """Draw a rectangle for each span. A white outline keeps neighbors apart."""
        rows = self.lanes.row[indexes]
        has_space_for_outline = rights - lefts >= _NARROWEST_OUTLINED
        for position, color in enumerate(self.lanes.palette):
            has_color = self.lanes.color[indexes] == position
            for edge, group in (("white", has_space_for_outline), ("", ~has_space_for_outline)):
                chosen = has_color & group
                if chosen.any():
                    look = {"thickness": _thickness(self.lanes), "edge": edge, "width": 0.6}
                    yield _bars(frame, rows[chosen], lefts[chosen], rights[chosen], color, **look)

    def _merged(
        self, frame: Frame, indexes: Any, lefts: Any, rights: Any, cell_width: float
    ) -> Iterator[Mark]:
        """Draw narrow spans by dividing each row into cells.

        A cell takes the color of the kind that fills most of it. Its opacity is the share of it
        that is busy, so that a lane with many short gaps does not look as if it were always busy.
        """
        if not len(indexes):
            return
        filled = self._filled_shares(indexes, lefts / cell_width, rights / cell_width)
        colors = filled.argmax(axis=2)
        shades = np.ceil(_SHADES * filled.sum(axis=2).clip(max=1)).astype(int)  # 0 is empty

        # Neighboring cells that look the same become one rectangle. The last cell of a row is
        # always empty, so no run continues into the next row.
        looks = np.where(shades > 0, colors * (_SHADES + 1) + shades, 0)
        (run_starts,) = np.nonzero(np.diff(looks.ravel(), prepend=-1))
        run_lengths = np.diff(run_starts, append=looks.size)
        rows, first_cells = np.divmod(run_starts, looks.shape[1])
        run_looks = looks.ravel()[run_starts]
        run_lefts = first_cells * cell_width
        run_rights = (first_cells + run_lengths) * cell_width

        for look in np.unique(run_looks[run_looks > 0]):
            position, shade = divmod(int(look), _SHADES + 1)
            chosen = run_looks == look
            yield _bars(
                frame,
                rows[chosen],
                run_lefts[chosen],
                run_rights[chosen],
                self.lanes.palette[position],
                thickness=_thickness(self.lanes),
                opacity=shade / _SHADES,
            )

    def _filled_shares(self, indexes: Any, lefts: Any, rights: Any) -> Any:
        """Return the share of each cell that each color fills, indexed by [row, cell, color].

        `lefts` and `rights` are measured in cells. Each span is narrower than a cell, so it lies in
        one cell or in two neighboring ones.
        """
        first_cells = lefts.astype(int)
        in_second = (rights - (first_cells + 1)).clip(min=0)
        in_first = (rights - lefts - in_second).clip(min=1e-9)  # so that an instant shows too

        cell_count = int(rights.max()) + 2
        shape = (self.lanes.row_count, cell_count, len(self.lanes.palette))
        rows = self.lanes.row[indexes]
        colors = self.lanes.color[indexes]
        filled = np.zeros(math.prod(shape))
        for cells, shares in ((first_cells, in_first), (first_cells + 1, in_second)):
            places = np.ravel_multi_index((rows, cells, colors), shape)
            filled += np.bincount(places, shares, minlength=len(filled))
        return filled.reshape(shape)

    def _labels(self, frame: Frame, indexes: Any, lefts: Any, rights: Any) -> Iterator[Mark]:
        """Write the name of each span that has space for it, and that has started by `now`."""
        row_height = frame.height / (frame.y.low - frame.y.high)
        if row_height * _thickness(self.lanes) < _LABEL_SIZE:
            return
        spaces = rights - lefts - _LABEL_PADDING
        centers = frame.x.value((lefts + rights) / 2 / frame.width)
        has_space = spaces >= style.text_points("0", _LABEL_SIZE)
        if self.now is not None:
            has_space &= self.lanes.start[indexes] <= self.now

        chosen = (each[has_space].tolist() for each in (indexes, centers, spaces))
        for index, center, space in zip(*chosen, strict=True):
            span = self.lanes.spans[index]
            name = span.name if span.end < math.inf else f"{span.name} (never finished)"
            if label := _fitted(name, space):
                color = self.lanes.palette[self.lanes.color[index]]
                ink = "#ffffff" if color in _DARK_COLORS else style.INK
                yield Text(label, (center, self.lanes.row[index]), colour=ink, size=_LABEL_SIZE)


def _fitted(name: str, space: float) -> str:
    """Return as much of a name as fits in some points, or nothing if that is too little to read."""
    most_characters = int(space / style.text_points("i", _LABEL_SIZE))
    label = " ".join(name[: most_characters + 1].split())
    width = style.text_points(label, _LABEL_SIZE)
    if width <= space:
        return label

    # In a name such as "forward 12", the color shows the kind, so the number is the useful part.
    _, _, last_word = name.rpartition(" ")
    if last_word.isdigit():
        return last_word if style.text_points(last_word, _LABEL_SIZE) <= space else ""
    fitting = int(len(label) * space / width) - 1
    return shortened(label, fitting) if fitting >= _SHORTEST_CUT_LABEL else ""


@dataclass(frozen=True, eq=False)
class _Messages(Mark):
    """An arrow for each message that is in view, and that has been sent by `now`."""

    lanes: Lanes
    scale: TimeScale
    now: float | None

    def parts(self, frame: Frame, earlier: Sequence[Mark]) -> Iterable[Mark]:
        lanes = self.lanes
        starts = self.scale.position(lanes.message_start)
        ends = self.scale.position(lanes.message_end)
        is_shown = (ends >= frame.x.low) & (starts <= frame.x.high)
        if self.now is not None:
            is_shown &= lanes.message_start <= self.now
        (shown,) = np.nonzero(is_shown)

        if len(shown) > _MOST_ARROWS:
            note = f"Zoom in to see {len(shown):,} messages"
            yield Text(note, (frame.x.high, frame.y.low), (-4, 3), halo=True)
            shown = shown[[lanes.messages[index].end == math.inf for index in shown]][:_MOST_ARROWS]
        for index in shown:
            yield from self._arrow(frame, int(index), starts[index], ends[index])

    def _arrow(self, frame: Frame, index: int, start: float, end: float) -> Iterator[Mark]:
        message = self.lanes.messages[index]
        from_row = float(self.lanes.first_row_of_lane[message.sender])
        to_row = float(self.lanes.first_row_of_lane[message.receiver])
        # The arrow runs between the edges of the two rows, so that it does not cover their labels.
        inset = np.sign(to_row - from_row) * _thickness(self.lanes) / 2
        from_row += inset
        to_row -= inset

        # Cut the arrow just outside the axes. Far outside, its coordinates would be limited.
        margin = (frame.x.high - frame.x.low) / 10
        xs = np.clip([start, end], frame.x.low - margin, frame.x.high + margin)
        ys = np.interp(xs, (start, end), (from_row, to_row)) if start < end else (from_row, to_row)

        if message.end == math.inf:
            yield Line(xs, ys, style.RED, width=1.4, dashed=True)
        else:
            arrow = Arrow((xs[0], ys[0]), (xs[1], ys[1]), style.INK, width=0.8)
            yield from arrow.parts(frame, [])


@dataclass(frozen=True, eq=False)
class _Cursor(Mark):
    """A line at the time `now`. The spans that have not started by then are faded."""

    lanes: Lanes
    scale: TimeScale
    now: float

    def parts(self, frame: Frame, earlier: Sequence[Mark]) -> Iterable[Mark]:
        lanes = self.lanes
        position = self.scale.position(self.now)
        left = max(position, frame.x.low)
        middle_row = (lanes.row_count - 1) / 2
        cover = Bar(
            middle_row,
            frame.x.value(1.01) - left,  # past the edge, so that no sliver is left uncovered
            "white",
            start=left,
            thickness=lanes.row_count,
            opacity=_FUTURE_FADE,
        )
        yield from cover.parts(frame, earlier)

        # The spans that are running are drawn again, on top of that cover.
        is_running = (lanes.start <= self.now) & (self.now < lanes.end)
        for color_index in np.unique(lanes.color[is_running]):
            chosen = is_running & (lanes.color == color_index)
            lengths = (self.scale.position(lanes.end[chosen]) - left).clip(min=0)
            color = lanes.palette[color_index]
            bars = Bar(lanes.row[chosen], lengths, color, start=left, thickness=_thickness(lanes))
            yield from bars.parts(frame, earlier)
        yield Line(position, (-0.5, frame.y.low), style.INK, width=1.5)


@dataclass(frozen=True, eq=False)
class _Highlight(Mark):
    """An outline around one span. It is wide enough to see, even if the span is not."""

    lanes: Lanes
    scale: TimeScale
    index: int

    def parts(self, frame: Frame, earlier: Sequence[Mark]) -> Iterable[Mark]:
        times = np.array([self.lanes.start[self.index], self.lanes.end[self.index]])
        left, right = frame.x.share(self.scale.position(times)) * frame.width
        padding = max(_NARROWEST_HIGHLIGHT - (right - left), 0) / 2
        look = {"thickness": _thickness(self.lanes), "edge": style.INK, "width": 1.5}
        row = self.lanes.row[self.index]
        yield _bars(frame, row, left - padding, right + padding, "none", **look)
