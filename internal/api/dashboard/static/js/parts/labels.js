// A tensor's labels: the names of its dimensions, its coordinates and its attributes.

import { shape } from "../format.js";
import { html, nothing } from "../html.js";
import { card, facts, padded } from "./widgets.js";

export const axisName = (tensor, axis) => tensor.dimensions?.[axis] || `axis ${axis}`;

/** Writes a shape with the names of its dimensions, as xarray does. */
export function labelledShape({ shape: lengths, dimensions }) {
  if (!dimensions?.some(Boolean)) return shape(lengths);
  return `(${lengths.map((length, axis) => (dimensions[axis] ? `${dimensions[axis]}: ${length}` : length)).join(", ")})`;
}

export function attributesCard({ attributes = {} }) {
  const rows = Object.entries(attributes).map(([name, value]) => [name, typeof value === "string" ? value : html`<code>${JSON.stringify(value)}</code>`]);
  return rows.length > 0 ? card("Attributes", padded(facts(rows))) : nothing;
}
