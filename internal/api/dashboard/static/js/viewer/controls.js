// The viewer's controls for the axes, the indices and the range of values. Each changes the page's query.

import { count, rounded } from "../format.js";
import { html, nothing } from "../html.js";
import { axisName } from "../parts/labels.js";
import { gradient } from "./colours.js";
import { none } from "./plane.js";

export function axisChoosers(page, tensor, plane) {
  if (tensor.shape.length < 2) return nothing;
  // Choosing the axis that runs the other way swaps the two.
  const show = (down, across) => page.update({ axes: `${down},${across}`, zoom: null, centre: null });
  const chooseDown = (axis) => show(axis, axis !== plane.across ? plane.across : plane.isLine ? plane.fixedAxes.at(-1) : plane.down);
  const chooseAcross = (axis) => show(axis === plane.down ? plane.across : plane.down, axis);
  const chooser = (label, axes, chosen, choose) => html`<label class="field"><span>${label}</span>
    <select name=${label.toLowerCase()} @change=${(event) => choose(Number(event.target.value))}>
      ${axes.map((axis) => html`<option value=${axis} .selected=${axis === chosen}>
        ${axis === none ? "none: a line" : `${axisName(tensor, axis)} (${count(tensor.shape[axis])})`}</option>`)}
    </select>
  </label>`;
  const axes = [...tensor.shape.keys()];
  return html`${chooser("Down", [...axes, none], plane.down, chooseDown)}${chooser("Across", axes, plane.across, chooseAcross)}`;
}

/** A slider and a box for the index along each axis that does not show. labelOf(axis, index) gives its coordinate. */
export function slicers(page, tensor, plane, labelOf) {
  const axes = plane.fixedAxes.filter((axis) => tensor.shape[axis] > 1);
  const input = (type, axis) => html`<input type=${type} min="0" max=${tensor.shape[axis] - 1} aria-label="Index along ${axisName(tensor, axis)}"
    .value=${String(plane.at[axis])} @input=${({ target }) => target.value && target.validity.valid && page.update({ at: plane.at.with(axis, target.valueAsNumber).join() })}>`;
  if (axes.length === 0) return nothing;
  return html`<div class="slicer">${axes.map((axis) => html`
    <span class="clipped">${axisName(tensor, axis)}</span>${input("range", axis)}${input("number", axis)}<code class="muted">${labelOf(axis, plane.at[axis])}</code>`)}
  </div>`;
}

/** Boxes for the ends of the range of values. An empty one shows, faintly, the end that the elements in view give. */
export function rangeBoxes(page, plane, range) {
  const box = (end, label) => html`<input type="number" step="any" name=${end} aria-label=${label} title=${label} placeholder=${rounded(range[end], 4)}
    .value=${page.query[end] ?? ""} @change=${(event) => page.update({ [end]: event.target.value })}>`;
  return html`<div class="colour-scale">
    ${box("low", "Lowest value")}
    ${plane.isLine ? html`<span class="muted">to</span>` : html`<span class="ramp" .style=${`background: ${gradient}`}></span>`}
    ${box("high", "Highest value")}
  </div>`;
}
