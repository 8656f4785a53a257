// The templates of lit-html. They put every value on the page as text, and touch only what has changed.

export { html, svg, nothing, render } from "../lib/lit-html-3.3.3/lit-html.js";
export { repeat } from "../lib/lit-html-3.3.3/directives/repeat.js";
