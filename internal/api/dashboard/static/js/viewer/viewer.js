// Slices, pans and zooms a stored tensor of any size. All that it shows follows from the page's query.

import { attachGestures, gestureHelp, zoomButtons } from "../canvas/gestures.js";
import { Surface } from "../canvas/surface.js";
import { count } from "../format.js";
import { html, nothing } from "../html.js";
import { axisName } from "../parts/labels.js";
import { session } from "../session.js";
import { Camera } from "./camera.js";
import { axisChoosers, rangeBoxes, slicers } from "./controls.js";
import { paintHeatMap, paintLine, plotOf } from "./paint.js";
import { Plane } from "./plane.js";
import { Tiles } from "./tiles.js";

export class Viewer {
  #page;
  #surface;
  #tiles;
  #pointer = null;
  /** The least and the greatest finite value in view, and the query and size of the view in which those were found. */
  #extremes = { low: 0, high: 1 };
  #measured = "";
  /** What the canvas was last painted from, as text. */
  #painted = "";

  constructor(page, tensor) {
    this.#page = page;
    this.tensor = tensor;
    this.#tiles = new Tiles(tensor, () => page.redraw());
    this.#surface = new Surface(page, `Elements of ${tensor.name}. ${gestureHelp}`, (context, colours) => {
      const scene = this.#scene();
      (scene.plane.isLine ? paintLine : paintHeatMap)(context, colours, scene);
    });
    attachGestures(this.#surface.canvas, this);
    page.signal.addEventListener("abort", () => this.close());
    session.addEventListener("connection", () => !session.cutOff && this.#tiles.retry(), { signal: page.signal });
  }

  close() {
    this.#tiles.close();
  }

  template() {
    if (this.#surface.width > 0) this.#follow();
    const { plane, range, pointed } = this.#scene();
    return html`<section class="card viewer" aria-label="Viewer" aria-busy=${!this.#tiles.complete && !this.#tiles.error}>
      <header>
        ${axisChoosers(this.#page, this.tensor, plane)}
        ${rangeBoxes(this.#page, plane, range)}
        <div class="end">${zoomButtons(this)}</div>
      </header>
      ${slicers(this.#page, this.tensor, plane, () => nothing)}
      <div class="surface">${this.#surface.canvas}</div>
      <footer class="row readout"><span role="status">${this.#readout(plane, pointed)}</span><span class="end">${this.#status(plane)}</span></footer>
    </section>`;
  }

  pan(dx, dy) {
    this.#page.update(this.#view().camera.panned(dx, dy));
  }

  zoom(factor, place) {
    this.#page.update(this.#view().camera.zoomed(factor, place));
  }

  reset() {
    this.#page.update({ zoom: null, centre: null });
  }

  point(place) {
    this.#pointer = place;
    this.#page.redraw();
  }

  #view() {
    const plane = new Plane(this.tensor.shape, this.#page.query);
    const plot = plotOf(plane, this.#surface);
    return { plane, plot, camera: new Camera(plane, plot, this.#page.query) };
  }

  /** Asks for the tiles of the present view, and has the canvas painted if anything has changed. */
  #follow() {
    const { plane, camera } = this.#view();
    this.#tiles.want(plane, camera);
    const arrived = this.#tiles.wanted.filter((tile) => tile.elements);
    const view = JSON.stringify([this.#page.query, this.#surface.width, arrived.length]);
    if (view !== this.#measured && arrived.length > 0) {
      this.#extremes = extremesOf(arrived, camera);
      this.#measured = view;
    }
    const painted = JSON.stringify([view, this.#pointer]);
    // While an index is changed, the last picture stays until the first tile of the next has come.
    if (painted !== this.#painted && (this.#tiles.toDraw().length > 0 || !this.#painted || this.#tiles.error)) {
      this.#painted = painted;
      this.#surface.repaint();
    }
  }

  #scene() {
    const view = this.#view();
    const end = (name) => (Number.isFinite(parseFloat(this.#page.query[name])) ? parseFloat(this.#page.query[name]) : this.#extremes[name]);
    let tiles = this.#tiles.wanted.length > 0 ? this.#tiles.toDraw() : [];
    if (view.plane.isLine) { // lines of several zooms would not cover each other
      tiles = tiles.filter((tile) => tile.columns.step === tiles.at(-1).columns.step).sort((a, b) => a.columns.start - b.columns.start);
    }
    return { ...view, tiles, range: { low: end("low"), high: end("high") }, pointed: this.#pointed(view.camera) };
  }

  /** Returns the sample under the pointer: its row and column in the plane, its value, and its text. */
  #pointed({ x, y }) {
    const place = this.#pointer === "middle" ? { x: x.middle, y: y.middle } : this.#pointer;
    if (!place || Math.abs(place.x - x.middle) > x.pixels / 2 || Math.abs(place.y - y.middle) > y.pixels / 2) return null;
    for (const tile of this.#tiles.wanted.filter((tile) => tile.elements)) {
      const [row, column] = [tile.rows.sampleAt(y.positionAt(place.y)), tile.columns.sampleAt(x.positionAt(place.x))];
      const offset = tile.offsetOf(row, column);
      if (!Number.isNaN(offset)) {
        return { row: tile.rows.indexOf(row), column: tile.columns.indexOf(column), value: tile.elements.values[offset], text: tile.elements.text(offset) };
      }
    }
    return null;
  }

  #readout(plane, pointed) {
    if (!pointed) return html`<span class="roomy">${gestureHelp}</span>`;
    return html`<code>[${plane.index(pointed.row, pointed.column).join(", ")}] = <strong>${pointed.text}</strong></code>`;
  }

  #status(plane) {
    const { error, complete, wanted } = this.#tiles;
    if (error) return html`<span role="alert">Could not read the elements: ${error.message}</span><button @click=${() => this.#tiles.retry()}>Try again</button>`;
    if (!complete) return "Reading…";
    const sampled = [[plane.down, wanted[0].rows.step], [plane.across, wanted[0].columns.step]].filter(([, step]) => step > 1);
    const steps = sampled.map(([axis, step]) => `1 in ${count(step)} along ${axisName(this.tensor, axis)}`).join(", ");
    return `${this.tensor.dtype.startsWith("complex") ? "Magnitudes. " : ""}${steps ? `Showing ${steps}` : "Showing every element"}`;
  }
}

function extremesOf(tiles, camera) {
  let [low, high] = [Infinity, -Infinity];
  for (const tile of tiles) {
    const { values } = tile.elements;
    tile.forEachShown(camera, (row, column, offset) => {
      if (!Number.isFinite(values[offset])) return;
      low = Math.min(low, values[offset]);
      high = Math.max(high, values[offset]);
    });
  }
  return low <= high ? { low, high } : { low: 0, high: 1 };
}
