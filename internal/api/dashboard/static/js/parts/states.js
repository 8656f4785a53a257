// What a view shows in the place of its content: that it is loading, empty or has failed.

import { html, nothing } from "../html.js";
import { icon } from "./icons.js";

export function empty(iconName, title, advice = nothing) {
  return html`<div class="card state empty">${icon(iconName)}<h2>${title}</h2><p>${advice}</p></div>`;
}

/** A message in a tone: "bad", "warn" or "accent". Its detail keeps its lines, as an error may point at a place. */
export function notice(tone, title, detail) {
  return html`<div class="notice ${tone}" role=${tone === "bad" ? "alert" : "status"}>
    <strong>${title}</strong>${detail ? html`<pre>${detail}</pre>` : nothing}
  </div>`;
}

export const warnings = (messages) => messages?.map((message) => notice("warn", "Warning", message));

/** Shows a Resource with show(data) once it has any, and else why not. `what` names it, as in "the jobs". */
export function loaded(resource, what, show) {
  const { data, error } = resource;
  if (data !== undefined) {
    return html`${error && !error.unanswered ? notice("warn", `Could not update ${what}`, error.message) : nothing}${show(data)}`;
  }
  if (!error) return html`<div class="card state loading" role="status">${icon("waiting")}<p>Loading ${what}…</p></div>`;
  return html`<div class="card state failed bad" role="alert">
    ${icon("alert")}<h2>Could not load ${what}</h2><p>${error.message}</p>
    <button @click=${() => resource.refresh()}>Try again</button>
  </div>`;
}
