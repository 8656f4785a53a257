// The stored tensors.

import * as api from "../api.js";
import { bytes, count, plural } from "../format.js";
import { html, nothing, repeat } from "../html.js";
import { labelledShape } from "../parts/labels.js";
import { empty, loaded } from "../parts/states.js";
import { badge, matchesSearch, pagedFooter, pageLengthOf, searchBox, table, timeAgo } from "../parts/widgets.js";
import { href } from "../router.js";

const columns = [["Name"], ["Type", "roomy"], ["Shape", "roomy"], ["Size", "number"], ["Kept on", "roomy"], ["Written", "roomy"]];

function keptOn(tensor) {
  if (tensor.workers_down?.length > 0) return badge(tensor.copies > 1 ? "warn" : "bad", `${plural(tensor.workers_down.length, "worker")} down`);
  return (tensor.workers?.length > 0 ? plural(tensor.workers.length, "worker") : "this machine") + (tensor.copies > 1 ? ", with a durable copy" : "");
}

function row(tensor) {
  const link = html`<a class="mono" href=${href(["tensors", tensor.name])} title=${tensor.name}>${tensor.name}</a>`;
  if (tensor.error) return html`<tr><td class="fill">${link}</td><td colspan="5" title=${tensor.error}>${badge("bad", "unreadable")}</td></tr>`;
  return html`<tr>
    <td class="fill">${link}<div class="narrow mono muted clipped">${tensor.dtype} ${labelledShape(tensor)}</div></td>
    <td class="mono roomy">${tensor.dtype}</td>
    <td class="mono roomy">${labelledShape(tensor)}</td>
    <td class="number">${bytes(tensor.bytes)}</td>
    <td class="roomy">${keptOn(tensor)}</td>
    <td class="muted roomy">${timeAgo(tensor.created)}</td>
  </tr>`;
}

export function tensorsView(page) {
  page.title = "Tensors";
  const tensors = page.watch(api.tensors, () => 5000);

  function list(all) {
    if (all.length === 0) {
      return empty("tensors", "No stored tensors yet", html`Store one with <code>submit import</code>, or
        <a href=${href(["run"])}>run a program</a> with an output such as <code>@result</code>.`);
    }
    const found = all.filter((tensor) => matchesSearch(page, tensor.name, ...(tensor.dimensions ?? [])));
    if (found.length === 0) return empty("search", "No tensor matches", "Change the search.");
    return html`<div class="card">
      ${table("Tensors", columns, repeat(found.slice(0, pageLengthOf(page)), (tensor) => tensor.name, row))}${pagedFooter(page, found.length)}
    </div>`;
  }

  const total = (all) => html`<span class="muted">${count(all.length)} stored, ${bytes(all.reduce((sum, tensor) => sum + tensor.bytes, 0))}</span>`;

  return () => html`
    <div class="heading">
      <h1>Tensors</h1>${tensors.data?.length > 0 ? total(tensors.data) : nothing}
      <div class="end filter">${searchBox(page, "Find a tensor")}</div>
    </div>
    ${loaded(tensors, "the tensors", list)}`;
}
