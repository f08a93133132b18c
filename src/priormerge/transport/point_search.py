"""Compiled searches among points (m, d) of R^d."""

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.numerics.compiled import compiled

_BOX = 32  # points that are passed over together, if their bounding box is too far


@compiled
def coarsened(points: Floats, masses: Floats, count: int, cap: float) -> tuple[Floats, Floats]:
    """A signed measure gathered at the centres of at most `count` cells: points and their masses.

    Each time, the cell with the most mass times spread is cut at its centre, across its widest
    axis. No mass of `masses` may be 0, and none that is returned is.
    """
    size, dimension = points.shape
    order = np.arange(size)
    centres, totals = np.empty((count, dimension)), np.empty(count)
    ends, axes, urgency = np.empty((count, 2), np.int64), np.empty(count, np.int64), np.zeros(count)
    ends[0, 0], ends[0, 1] = 0, size
    halved, made = 0, 1
    while True:
        for cell in (halved, made - 1):
            start, stop = ends[cell, 0], ends[cell, 1]
            most = spread = weight = total = 0.0
            for axis in range(dimension):
                origin = points[order[start], axis]
                weight = total = first = second = 0.0
                for place in range(start, stop):
                    at = np.uint64(order[np.uint64(place)])
                    offset = points[at, axis] - origin
                    total += masses[at]
                    weight += abs(masses[at])
                    first += abs(masses[at]) * offset
                    second += abs(masses[at]) * offset**2
                centres[cell, axis] = origin + first / weight
                variance = second / weight - (first / weight) ** 2
                if not variance <= most:  # also where the squares overflow
                    most, axes[cell] = variance, axis
                spread += variance
            totals[cell] = total
            urgency[cell] = weight * (np.sqrt(max(spread, 0.0)) if spread < cap**2 else cap)
        halved = 0
        for cell in range(made):
            if urgency[cell] > urgency[halved]:
                halved = cell
        if made == count or not urgency[halved] > 0:
            break
        middle = start = ends[halved, 0]
        stop, axis = ends[halved, 1], axes[halved]
        for place in range(start, stop):
            at = order[place]
            order[place], order[middle] = order[middle], at
            middle += points[at, axis] < centres[halved, axis]
        middle = min(max(middle, start + 1), stop - 1)  # a centre may be rounded to an end
        ends[halved, 1], ends[made, 0], ends[made, 1] = middle, middle, stop
        made += 1
    kept = 0
    for cell in range(made):
        for axis in range(dimension):
            centres[kept, axis] = centres[cell, axis]
        totals[kept] = totals[cell]
        kept += totals[cell] != 0
    return centres[:kept], totals[:kept]


@compiled
def cheapest(
    rows: Floats, ceilings: Floats, columns: Floats, heights: Floats, count: int
) -> tuple[Ints, Floats]:
    """For each row, the `count` columns of least height + distance, and those sums, least first.

    Sums that are not below the row's ceiling are left out: the column is −1 and the sum is the
    ceiling. This is quick if neighbours in `columns` are near each other.
    """
    size, dimension = columns.shape
    boxes = (size + _BOX - 1) // _BOX
    lows, highs = np.full((dimension, boxes), np.inf), np.full((dimension, boxes), -np.inf)
    floors, by_axis = np.full(boxes, np.inf), np.empty((dimension, size))
    for column in range(size):
        box = column // _BOX
        floors[box] = min(floors[box], heights[column])
        for axis in range(dimension):
            by_axis[axis, column] = columns[column, axis]
            lows[axis, box] = min(lows[axis, box], columns[column, axis])
            highs[axis, box] = max(highs[axis, box], columns[column, axis])
    found, sums = np.empty((len(ceilings), count), np.int64), np.empty((len(ceilings), count))
    bounds, squares = np.empty(boxes), np.empty(_BOX)
    for row in range(len(ceilings)):
        for rank in range(count):
            found[row, rank], sums[row, rank] = -1, ceilings[row]
        for box in range(boxes):
            bounds[box] = 0.0
        for axis in range(dimension):
            place = rows[row, axis]
            for box in range(boxes):
                bounds[box] += max(lows[axis, box] - place, place - highs[axis, box], 0.0) ** 2
        for box in range(boxes):
            bounds[box] = np.sqrt(bounds[box]) + floors[box]
        # The most promising box goes first, so that many others can be passed over.
        worst, first, least = ceilings[row], 0, np.inf
        for box in range(boxes):
            if bounds[box] < least:
                first, least = box, bounds[box]
        for turn in range(boxes if least < worst else 0):
            box = turn + first - (boxes if turn + first >= boxes else 0)
            if bounds[box] >= worst:
                continue
            start = np.uint64(box * _BOX)
            width = np.uint64(min(_BOX, size - box * _BOX))
            for at in range(width):
                squares[at] = 0.0
            for axis in range(dimension):
                place = rows[row, axis]
                for at in range(width):
                    squares[at] += (by_axis[axis, start + at] - place) ** 2
            below = 0
            for at in range(width):
                squares[at] = np.sqrt(squares[at]) + heights[start + at]
                below += squares[at] < worst
            for at in range(width if below else np.uint64(0)):
                if squares[at] < worst:
                    rank = count - 1
                    while rank and sums[row, rank - 1] > squares[at]:
                        found[row, rank] = found[row, rank - 1]
                        sums[row, rank] = sums[row, rank - 1]
                        rank -= 1
                    found[row, rank], sums[row, rank] = start + at, squares[at]
                    worst = sums[row, count - 1]
    return found, sums
