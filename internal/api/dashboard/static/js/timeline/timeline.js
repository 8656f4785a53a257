// When each worker ran a job's tasks. The server merges neighbouring tasks, so there are never more than a few thousand spans.

import { Axis, clamp } from "../canvas/axis.js";
import { attachGestures, gestureHelp, zoomButtons } from "../canvas/gestures.js";
import { Surface } from "../canvas/surface.js";
import { duration, plural } from "../format.js";
import { html, nothing } from "../html.js";
import { card } from "../parts/widgets.js";
import { numbersOf } from "../router.js";
import { laneLabel, layOut, paintTimeline } from "./paint.js";

/** The fewest microseconds that the timeline can be zoomed in to. */
const shortest = 100;

export class Timeline {
  #page;
  #surface;
  #data;
  #end;
  /** The microseconds that show, as [from, to], or null for all of a job that may still grow. */
  #range;
  #pointer = null;
  /** The lane that the keyboard is in. */
  #lane = 0;

  constructor(page) {
    this.#page = page;
    this.#range = numbersOf(page.query.range, 2);
    this.#surface = new Surface(page, `Timeline of tasks. ${gestureHelp} Up and down choose a lane.`, (context, colours) => {
      paintTimeline(context, colours, this.#data, this.#layout(), this.#axis(), this.#pointed()?.span);
    });
    attachGestures(this.#surface.canvas, this);
  }

  template(data, stages) {
    if (data !== this.#data) {
      this.#data = data;
      this.#end = Math.max(...data.lanes.map((lane) => lane.spans.at(-1)?.end ?? 0), shortest);
      this.#surface.repaint();
    }
    const merged = data.grain > 0 ? html`<span class="muted">Tasks that end within ${duration(data.grain / 1e6)} are drawn as one</span>` : nothing;
    return card("Tasks by worker", html`
      <div class="surface timeline" .style=${`height: ${this.#layout().height}px`}>${this.#surface.canvas}</div>
      <footer class="readout" role="status">${this.#readout(stages)}</footer>`,
    html`${merged}<div class="end">${zoomButtons(this)}</div>`);
  }

  pan(dx, dy) {
    const axis = this.#axis();
    if (dx === 0) this.#lane = clamp(this.#lane - Math.sign(dy), 0, this.#data.lanes.length - 1);
    this.#show(new Axis({ ...axis, centre: axis.centre - dx / axis.scale }));
  }

  zoom(factor, place) {
    const axis = this.#axis();
    const scale = Math.min(axis.scale * factor, axis.pixels / shortest);
    this.#show(new Axis({ ...axis, scale, centre: axis.centreAfterZoom(scale, place?.x) }));
  }

  reset() {
    this.#show({ from: 0, to: this.#end });
  }

  point(place) {
    this.#pointer = place;
    this.#surface.repaint();
    this.#page.redraw();
  }

  #show({ from, to }) {
    this.#range = to - from > this.#end - 1 ? null : [from, to];
    this.#page.update({ range: this.#range?.map(Math.round).join() });
    this.#surface.repaint();
  }

  #layout() {
    return layOut(this.#data.lanes.length, this.#surface.width);
  }

  #axis() {
    const { left, width } = this.#layout().plot;
    const [from, to] = this.#range ?? [0, this.#end];
    return new Axis({ length: this.#end, offset: left, pixels: width, scale: width / clamp(to - from, shortest, this.#end), centre: (from + to) / 2 });
  }

  /** Returns the lane that is pointed at, and its span nearest to the pointer. For a mouse that has to be close. */
  #pointed() {
    if (!this.#pointer) return null;
    const [axis, { plot, laneHeight }] = [this.#axis(), this.#layout()];
    const byKeyboard = this.#pointer === "middle";
    const lane = this.#data.lanes[byKeyboard ? this.#lane : Math.floor((this.#pointer.y - plot.top) / laneHeight)];
    const time = byKeyboard ? axis.centre : axis.positionAt(this.#pointer.x);
    const gap = (span) => Math.max(span.start - time, time - span.end, 0);
    const span = lane?.spans.reduce((nearest, other) => (gap(other) < gap(nearest) ? other : nearest));
    return span && (byKeyboard || gap(span) * axis.scale < 4) ? { lane, span } : null;
  }

  #readout(stages) {
    const { lane, span } = this.#pointed() ?? {};
    if (!span) return gestureHelp;
    const time = (microseconds) => duration(microseconds / 1e6);
    const name = stages.find((stage) => stage.stage === span.stage)?.name;
    const failed = span.failed ? ` and ${plural(span.failed, "failed attempt")}` : "";
    return html`<strong>Stage ${span.stage}${name ? `: ${name}` : ""}</strong> · ${plural(span.tasks, "task")}${failed} on ${laneLabel(this.#data, lane)}
      · ${time(span.end - span.start)} from ${time(span.start)}
      · reading ${time(span.reading)}, computing ${time(span.computing)}, writing ${time(span.writing)}`;
  }
}
