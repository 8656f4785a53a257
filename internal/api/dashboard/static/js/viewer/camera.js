// Which part of a plane shows, and how large.

import { Axis, clamp } from "../canvas/axis.js";
import { numbersOf } from "../router.js";

/** The most pixels that zooming in gives an element. */
const largestCell = 128;

/** A plane that would fill less than this share of the width or the height is stretched to fill it. */
const thinnest = 0.2;

export class Camera {
  #plane;
  #plot;

  /** Reads "zoom" and "centre" of a query. The plot is the rectangle of the canvas that shows elements. */
  constructor(plane, plot, query) {
    this.#plane = plane;
    this.#plot = plot;
    const fit = this.#scales(1).fit;
    this.mostZoom = Math.max(largestCell / fit, 1);
    this.zoom = clamp(Number(query.zoom) || 1, 1, this.mostZoom);
    const [row, column] = numbersOf(query.centre, 2) ?? [plane.rows / 2, plane.columns / 2];
    const scales = this.#scales(this.zoom);
    this.x = new Axis({ length: plane.columns, offset: plot.left, pixels: plot.width, scale: scales.x, centre: column });
    this.y = new Axis({ length: plane.rows, offset: plot.top, pixels: plot.height, scale: scales.y, centre: row });
  }

  /** Returns the query of a camera that has been dragged by some pixels. */
  panned(dx, dy) {
    return queryOf(this.zoom, this.y.centre - dy / this.y.scale, this.x.centre - dx / this.x.scale);
  }

  /** Returns the query of a camera that has been zoomed about a place. */
  zoomed(factor, place) {
    const zoom = clamp(this.zoom * factor, 1, this.mostZoom);
    const scales = this.#scales(zoom);
    return queryOf(zoom, this.y.centreAfterZoom(scales.y, place?.y), this.x.centreAfterZoom(scales.x, place?.x));
  }

  /** Elements are square, but in a thin plane, whose short axis stays whole until the long one has caught up with it. */
  #scales(zoom) {
    const whole = { x: this.#plot.width / this.#plane.columns, y: this.#plot.height / this.#plane.rows };
    if (this.#plane.isLine) return { fit: whole.x, x: whole.x * zoom, y: whole.y };
    const fit = Math.min(whole.x, whole.y);
    const scale = (filling) => (fit < thinnest * filling ? Math.max(fit * zoom, filling) : fit * zoom);
    return { fit, x: scale(whole.x), y: scale(whole.y) };
  }
}

function queryOf(zoom, row, column) {
  if (zoom === 1) return { zoom: null, centre: null };
  return { zoom: Number(zoom.toPrecision(6)), centre: [row, column].map((position) => Number(position.toFixed(3))).join() };
}
