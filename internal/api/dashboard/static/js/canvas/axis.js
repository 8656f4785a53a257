// The mapping between positions along an axis and pixels, and the round positions at which to put labels.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Shows the positions from 0 to a length in a stretch of pixels, at a scale of some pixels for each, around a centre. */
export class Axis {
  constructor({ length, offset, pixels, scale, centre }) {
    Object.assign(this, { length, offset, pixels, scale });
    const half = pixels / scale / 2;
    this.centre = half >= length / 2 ? length / 2 : clamp(centre, half, length - half);
    /** The positions that show. */
    this.from = Math.max(this.centre - half, 0);
    this.to = Math.min(this.centre + half, length);
  }

  get middle() {
    return this.offset + this.pixels / 2;
  }

  pixelOf(position) {
    return this.middle + (position - this.centre) * this.scale;
  }

  positionAt(pixel) {
    return this.centre + (pixel - this.middle) / this.scale;
  }

  /** Returns the centre at which another scale keeps the same position under a pixel. */
  centreAfterZoom(scale, pixel = this.middle) {
    return this.positionAt(pixel) - (pixel - this.middle) / scale;
  }
}

/** Returns the least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least some gap. */
export function roundStep(gap) {
  const power = 10 ** Math.floor(Math.log10(gap));
  return power * [1, 2, 5, 10].find((multiple) => multiple * power >= gap);
}

/** Returns the multiples of a step between two values. */
export function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** Writes a label centred under a pixel, unless it would stick out of the canvas. */
export function centredLabel(context, text, x, y, canvasWidth) {
  const half = context.measureText(text).width / 2;
  context.textAlign = "center";
  if (x - half >= 0 && x + half <= canvasWidth) context.fillText(text, x, y);
}
