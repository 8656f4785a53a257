// A program's text, with its comments, literals and calls in colour.

import { html } from "../html.js";

const tokens = /(?<comment>#.*)|(?<literal>"[^"\n]*"|'[^'\n]*'|\b\d[\w.]*|\b(?:True|False|None)\b)|(?<call>\b[A-Za-z_]\w*(?=\())|\w+|[^]/g;

/** A longer program is left plain, as each coloured word is an element of the page. */
const longestColoured = 20000;

function coloured(text) {
  return Array.from(text.matchAll(tokens), (match) => {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    return kind ? html`<span class=${kind}>${match[0]}</span>` : match[0];
  });
}

export function code(label, content) {
  return html`<pre class="code" tabindex="0" role="group" aria-label=${label}>${content}</pre>`;
}

export const program = (text) => code("Program", text.length > longestColoured ? text : coloured(text));
