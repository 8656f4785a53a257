// Small pieces of several views. Those that take a list leave out its false entries.

import { ago, count, moment, percent } from "../format.js";
import { html, nothing } from "../html.js";
import { href } from "../router.js";

export const badge = (tone, text) => html`<span class="badge ${tone}">${text}</span>`;

export const swatch = (colour) => html`<span class="swatch" .style=${`background: ${colour}`}></span>`;

export const timeAgo = (time) => html`<time datetime=${time} title=${moment(time)}>${ago(time)}</time>`;

/** A bar that is filled to a share from 0 to 1. Its role is "progressbar" or "meter". */
export function bar(role, label, share, tone = "accent") {
  const filled = Math.min(share || 0, 1);
  return html`<div class="bar ${tone}" role=${role} aria-label=${label} aria-valuenow=${Math.floor(100 * filled)} aria-valuetext=${percent(filled)}>
    <span .style=${`width: ${(100 * filled).toFixed(1)}%`}></span>
  </div>`;
}

/** A meter under its label and a text that says how full it is. */
export function gauge(label, text, share, tone) {
  return html`<div class="gauge"><div class="row">${label}<span class="end">${text}</span></div>${bar("meter", label, share, tone)}</div>`;
}

/** A row of large figures, from pairs of a label and a value. */
export function figures(pairs) {
  return html`<dl class="card figures">${pairs.filter(Boolean).map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/** Two columns, from pairs of a label and a value. */
export function facts(pairs) {
  return html`<dl class="facts">${pairs.filter(Boolean).map(([label, value]) => html`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`;
}

export function card(title, body, aside = nothing) {
  return html`<section class="card"><header><h2>${title}</h2>${aside}</header>${body}</section>`;
}

export const padded = (content) => html`<div class="padded stack">${content}</div>`;

/** A table that scrolls sideways where it must. A column is its heading and its classes. */
export function table(label, columns, rows) {
  return html`<div class="scroll" tabindex="0" role="group" aria-label=${label}><table>
    <thead><tr>${columns.map(([heading, classes]) => html`<th scope="col" class=${classes ?? nothing}>${heading}</th>`)}</tr></thead>
    <tbody>${rows}</tbody>
  </table></div>`;
}

/** A source or a destination. That of a stored tensor is a link. */
export function place(text) {
  return text.startsWith("@") ? html`<a class="mono" href=${href(["tensors", text.slice(1)])}>${text}</a>` : html`<code>${text}</code>`;
}

/** A box whose text is kept as "q" in the page's query. */
export function searchBox(page, label) {
  return html`<input type="search" aria-label=${label} placeholder=${label} .value=${page.query.q ?? ""}
    @input=${(event) => page.update({ q: event.target.value })}>`;
}

/** Reports whether one of some texts has what is in the page's search box. */
export function matchesSearch(page, ...texts) {
  const wanted = (page.query.q ?? "").trim().toLowerCase();
  return texts.some((text) => text.toLowerCase().includes(wanted));
}

const pageLength = 50;

/** Returns how many rows of a long list to show, which is kept as "rows" in the page's query. */
export const pageLengthOf = (page) => Math.max(Number(page.query.rows) || 0, pageLength);

/** The end of a list of some length, with a button for more if not all of it shows. */
export function pagedFooter(page, length) {
  const shown = pageLengthOf(page);
  if (shown >= length) return nothing;
  return html`<footer class="row"><button @click=${() => page.update({ rows: 2 * shown })}>Show more</button>${count(shown)} of ${count(length)}</footer>`;
}
