// Which part of a tensor is looked at: an axis across, perhaps one down, and an index along each of the others.

import { clamp } from "../canvas/axis.js";
import { numbersOf } from "../router.js";

/** Stands in the place of an axis. Without an axis down the plane is a line, and a scalar has none across either. */
export const none = -1;

export class Plane {
  /** Reads "axes" and "at" of a query. What does not fit the shape gives way to the last two axes that are longer than 1. */
  constructor(shape, query) {
    const long = [...shape.keys()].filter((axis) => shape[axis] > 1);
    const [down, across] = numbersOf(query.axes, 2) ?? [];
    const fits = across in shape && down !== across && (down === none || down in shape);
    this.shape = shape;
    this.down = fits ? down : long.at(-2) ?? none;
    this.across = fits ? across : long.at(-1) ?? shape.length - 1;
    this.at = (numbersOf(query.at, shape.length) ?? shape.map(() => 0)).map((index, axis) => clamp(Math.floor(index), 0, shape[axis] - 1));
    this.rows = shape[this.down] ?? 1;
    this.columns = shape[this.across] ?? 1;
  }

  get isLine() {
    return this.down === none;
  }

  /** The axes of which one index shows. */
  get fixedAxes() {
    return [...this.shape.keys()].filter((axis) => axis !== this.down && axis !== this.across);
  }

  /** Returns an index of the whole tensor, given its entries for the plane's two axes. */
  index(row, column) {
    return this.at.map((index, axis) => ({ [this.down]: row, [this.across]: column })[axis] ?? index);
  }
}
