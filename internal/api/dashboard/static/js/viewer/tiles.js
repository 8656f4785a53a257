// A plane is read in tiles of a fixed number of samples. Zoomed out, a tile samples every 2nd, 4th, 8th... element along
// each axis, so a view costs about the same however large the tensor is.

import * as api from "../api.js";
import { Elements } from "./npy.js";

const mostCached = 96;
const mostRequests = 3;

/** The elements that a tile samples along one axis. */
class Range {
  constructor(start, step, samples, length) {
    Object.assign(this, { start, step, stop: Math.min(start + step * samples, length) });
    this.samples = Math.ceil((this.stop - start) / step);
  }

  /** Returns the number of the sample that stands for a position, or NaN if that is outside. */
  sampleAt(position) {
    return position >= this.start && position < this.stop ? Math.floor((position - this.start) / this.step) : NaN;
  }

  indexOf(sample) {
    return this.start + sample * this.step;
  }

  /** Returns the first sample that shows on an Axis, and the one after the last. */
  shownOn(axis) {
    return [Math.max(Math.floor((axis.from - this.start) / this.step), 0), Math.min(Math.ceil((axis.to - this.start) / this.step), this.samples)];
  }

  toString() {
    return `${this.start}:${this.stop}:${this.step}`;
  }
}

/** Returns the ranges that cover what shows on an Axis, with a sample for every pixel or two. */
function rangesOn(axis, samples) {
  const step = 2 ** Math.max(Math.ceil(Math.log2(1 / axis.scale)), 0);
  const span = step * samples;
  const first = Math.floor(axis.from / span);
  return Array.from({ length: Math.ceil(axis.to / span) - first }, (_, i) => new Range((first + i) * span, step, samples, axis.length));
}

class Tile {
  /** These are set once it has arrived. */
  elements;
  picture;

  constructor(plane, rows, columns) {
    Object.assign(this, { rows, columns });
    this.slice = plane.index(rows, columns).join();
    this.plane = plane.index("rows", "columns").join();
    this.key = `${this.plane} ${this.slice}`;
    // The server sends the axes in the tensor's order, whichever of them runs down.
    this.strides = plane.down > plane.across ? [1, rows.samples] : [columns.samples, 1];
  }

  offsetOf(row, column) {
    return row * this.strides[0] + column * this.strides[1];
  }

  /** Calls visit(row, column, offset) for each sample that a Camera shows. */
  forEachShown(camera, visit) {
    const [[top, bottom], [left, right]] = [this.rows.shownOn(camera.y), this.columns.shownOn(camera.x)];
    for (let row = top; row < bottom; row++) {
      for (let column = left; column < right; column++) visit(row, column, this.offsetOf(row, column));
    }
  }
}

/** Loads the tiles that are wanted, and keeps those that were wanted last. */
export class Tiles {
  /** The tiles of the present view. */
  wanted = [];
  /** Why a tile could not be read. No more are asked for until retry() is called. */
  error = null;
  #tensor;
  #changed;
  #cache = new Map();
  #requests = new Map();

  constructor(tensor, changed) {
    this.#tensor = tensor;
    this.#changed = changed;
  }

  get complete() {
    return this.wanted.length > 0 && this.wanted.every((tile) => tile.elements);
  }

  want(plane, camera) {
    const samples = plane.isLine ? 1024 : 256;
    const grid = rangesOn(camera.y, samples).flatMap((rows) => rangesOn(camera.x, samples).map((columns) => new Tile(plane, rows, columns)));
    this.wanted = grid.map((tile) => this.#use(this.#cache.get(tile.key) ?? tile));
    this.#load();
  }

  /** Returns the tiles to draw: first, while some are missing, those of other zooms, from the coarsest. */
  toDraw() {
    const arrived = this.wanted.filter((tile) => tile.elements);
    if (this.complete) return arrived;
    const coarseness = (tile) => tile.rows.step * tile.columns.step;
    const others = [...this.#cache.values()].filter((tile) => tile.elements && tile.plane === this.wanted[0].plane && !arrived.includes(tile));
    return [...others.sort((a, b) => coarseness(b) - coarseness(a)), ...arrived];
  }

  retry() {
    this.error = null;
    this.#load();
    this.#changed();
  }

  close() {
    this.wanted = [];
    this.#load();
  }

  #use(tile) {
    this.#cache.delete(tile.key);
    this.#cache.set(tile.key, tile);
    return tile;
  }

  #load() {
    for (const [tile, request] of this.#requests) {
      if (!this.wanted.includes(tile)) request.abort();
    }
    for (const [key, tile] of this.#cache) {
      if (!this.wanted.includes(tile) && (!tile.elements || this.#cache.size > mostCached)) this.#cache.delete(key);
    }
    for (const tile of this.wanted) {
      if (!tile.elements && !this.error && !this.#requests.has(tile) && this.#requests.size < mostRequests) this.#read(tile);
    }
  }

  async #read(tile) {
    const request = new AbortController();
    this.#requests.set(tile, request);
    try {
      tile.elements = new Elements(this.#tensor.dtype, await api.slice(this.#tensor.name, tile.slice, request.signal));
    } catch (error) {
      if (!request.signal.aborted) this.error = error;
    }
    this.#requests.delete(tile);
    this.#load();
    this.#changed();
  }
}
