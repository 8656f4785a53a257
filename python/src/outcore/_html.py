"""How an array shows itself, without computing anything."""

import math

from outcore import _chunks
from outcore._chunks import Shape

_SIDE, _MARGIN, _MOST_LINES = 110.0, 26.0, 12


def size_text(count: float) -> str:
    units = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
    power = int(math.log2(max(count, 1)) // 10)
    return f"{count / 1024**power:.4g} {units[power]}"


def view(shape: Shape, dtype: str, nbytes: int, chunk: Shape) -> str:
    """Returns a table of facts beside a drawing of the last three axes."""
    facts = {"shape": shape, "dtype": dtype, "size": size_text(nbytes), "chunks": f"{_chunks.count(shape, chunk):,} of {chunk}"}
    rows = "".join(
        f'<tr><th style="text-align:left">{name}</th><td style="text-align:left">{fact}</td></tr>' for name, fact in facts.items()
    )
    table = f'<table><caption style="caption-side:top;text-align:left"><b>outcore.Array</b></caption>{rows}</table>'
    drawing = _drawing(shape[-3:], chunk[-3:]) if nbytes else ""
    return f'<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:center">{table}{drawing}</div>'


def _drawing(shape: Shape, chunk: Shape) -> str:
    if not shape:
        return ""
    missing = 3 - len(shape)
    lengths, steps = (1,) * missing + shape, (1,) * missing + chunk
    depth, height, width = (max(_SIDE * math.sqrt(n / max(shape)), 12) for n in lengths)
    depth = 0 if missing else depth / 2
    layers, rows, columns = (_cuts(n, step) for n, step in zip(lengths, steps, strict=True))
    lines = [f"M{depth * t:.1f} {depth * t + height:.1f}v{-height:.1f}h{width:.1f}" for t in layers]
    lines += [f"M0 {height * t:.1f}l{depth:.1f} {depth:.1f}h{width:.1f}" for t in rows]
    lines += [f"M{width * t:.1f} 0l{depth:.1f} {depth:.1f}v{height:.1f}" for t in columns]
    outline = f"M0 0h{width:.1f}l{depth:.1f} {depth:.1f}v{height:.1f}h{-width:.1f}l{-depth:.1f} {-depth:.1f}z"
    places = [
        (depth / 2 - 6, height + depth / 2 + 10, 45),
        (depth + width + 14, depth + height / 2, -90),
        (depth + width / 2, depth + height + 14, 0),
    ]
    labels = "".join(
        f'<text transform="translate({x:.1f} {y:.1f}) rotate({angle})">{n}</text>'
        for n, (x, y, angle) in zip(shape, places[missing:], strict=True)
    )
    right, bottom = depth + width + 2 * _MARGIN, depth + height + _MARGIN + 2
    return (
        f'<svg width="{right:.0f}" height="{bottom:.0f}" viewBox="{-_MARGIN} -2 {right:.0f} {bottom:.0f}" aria-hidden="true">'
        f'<path d="{outline}" fill="#4a90d9" fill-opacity=".3"/>'
        f'<path d="{"".join(lines)}" fill="none" stroke="currentColor" stroke-opacity=".6"/>'
        f'<g fill="currentColor" font-size="11" text-anchor="middle">{labels}</g></svg>'
    )


def _cuts(length: int, step: int) -> list[float]:
    """Returns where the edges of some of the chunks lie along an axis, from 0 to 1."""
    step *= math.ceil(length / step / _MOST_LINES)
    return [start / length for start in range(0, length, step)] + [1.0]
