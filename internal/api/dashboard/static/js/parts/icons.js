// Line icons on a grid of 16.

import { html } from "../html.js";

const paths = {
  jobs: "M2 3.5h8M5 8h9M3.5 12.5h7",
  workers: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.01M5 11.25h.01",
  tensors: "M8 1.5l5.5 3v7l-5.5 3-5.5-3v-7zM2.5 4.5l5.5 3 5.5-3M8 7.5v7",
  run: "M4.5 2.5l8.5 5.5-8.5 5.5z",
  light: "M8 5.2a2.8 2.8 0 100 5.6 2.8 2.8 0 000-5.6zM8 1v1.2M8 13.8V15M1 8h1.2M13.8 8H15M3 3l.9.9M12.1 12.1l.9.9M3 13l.9-.9M12.1 3.9l.9-.9",
  dark: "M13.8 9.6A6 6 0 016.4 2.2a6 6 0 107.4 7.4z",
  leave: "M6.5 2.5h-4v11h4M10.5 5l3 3-3 3M6 8h7.5",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.6h.01",
  waiting: "M8 1.5a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM8 4.5V8l2.3 1.5",
  search: "M7 2a5 5 0 100 10A5 5 0 007 2zM10.7 10.7L14 14",
};

export const icon = (name) => html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${paths[name]}></path></svg>`;

export function iconButton(name, label, action, look = "") {
  return html`<button type="button" class="square ${look}" title=${label} aria-label=${label} @click=${action}>${icon(name)}</button>`;
}
