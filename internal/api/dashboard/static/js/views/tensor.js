// One stored tensor: its elements, its layout, its labels and where its blocks are.

import * as api from "../api.js";
import { bytes, count, moment, shape } from "../format.js";
import { html, nothing } from "../html.js";
import { Action } from "../parts/action.js";
import { attributesCard, labelledShape } from "../parts/labels.js";
import { empty, loaded } from "../parts/states.js";
import { card, facts, gauge, padded } from "../parts/widgets.js";
import { href } from "../router.js";
import { Viewer } from "../viewer/viewer.js";
import { runAddress } from "./run.js";

export function tensorView(page) {
  const [, name] = page.path;
  page.title = `@${name}`;
  const info = page.watch((signal) => api.tensor(name, signal), () => 5000);
  const placement = page.watch((signal) => api.placement(name, signal), () => 10000);
  const action = new Action(page);
  let viewer;

  async function remove() {
    const agreed = await action.confirm({ question: `Delete @${name}?`, consequence: "This cannot be undone.", yes: "Delete it", no: "Keep it" });
    if (!agreed) return;
    action.run(`Could not delete @${name}`, async () => {
      await api.removeTensor(name);
      page.leaveFor(href(["tensors"]));
    });
  }

  function elements(tensor) {
    if (tensor.bytes === 0) return empty("tensors", "This tensor has no elements", `Its shape is ${shape(tensor.shape)}.`);
    if (viewer?.tensor.created !== tensor.created) { // a job has replaced it
      viewer?.close();
      viewer = new Viewer(page, tensor);
    }
    return viewer.template();
  }

  const body = (tensor) => html`
    ${elements(tensor)}
    <div class="columns">
      ${card("Layout", padded(layout(tensor)))}
      ${card("Placement", padded(loaded(placement, "the placement", (parts) => holders(tensor, parts))))}
      ${attributesCard(tensor)}
    </div>`;

  return () => html`
    <div class="heading">
      <h1><a class="parent" href=${href(["tensors"])}>Tensors</a> <span class="parent">/</span> <code>${name}</code></h1>
      ${info.data ? html`<div class="end">
        <a class="button" href=${runAddress({ program: "x.min(), x.mean(), x.max()", sources: { x: `@${name}` } })}>Use in a program</a>
        <button class="danger" aria-disabled=${action.busy} @click=${remove}>Delete</button>
      </div>` : nothing}
    </div>
    ${action.failure()}
    ${loaded(info, "the tensor", body)}`;
}

function layout(tensor) {
  return facts([
    ["Type", html`<code>${tensor.dtype}</code>`],
    ["Shape", html`<code>${labelledShape(tensor)}</code>`],
    ["Size", bytes(tensor.bytes)],
    ["Blocks", html`${count(tensor.blocks ?? 0)} of <code>${shape(tensor.chunk ?? [])}</code>`],
    ["Written", moment(tensor.created)],
  ]);
}

function holders(tensor, { workers }) {
  const holder = ({ worker, bytes: held }) => {
    const down = tensor.workers_down?.includes(worker);
    return gauge(`${worker || "This machine’s store"}${down ? " (down)" : ""}`, bytes(held), held / tensor.bytes, down ? "bad" : "accent");
  };
  return html`${workers.map(holder)}
    <p class="muted">${tensor.copies > 1 ? "Every block has a second copy in durable storage." : "There is one copy of each block."}</p>`;
}
