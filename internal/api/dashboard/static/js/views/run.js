// A box in which to explain or run a program. What is typed is kept in the address, and nothing runs until it is asked to.

import * as api from "../api.js";
import { html, nothing } from "../html.js";
import { Action } from "../parts/action.js";
import { icon } from "../parts/icons.js";
import { planOf } from "../parts/plan.js";
import { href } from "../router.js";

const example = "x = random.normal(size=(4000, 4000), seed=1)\nndimage.gaussian_filter(x, 40)";

// Each box has a NAME=VALUE on each line, as the command line has them.
const boxes = {
  sources: { label: "Sources", example: "x=@name\ny=data.npy", help: "A stored tensor, or a file in a shared folder" },
  outputs: { label: "Outputs", example: "@result\nmean=mean.npy", help: "A place alone takes the last value. With none, that is printed" },
  parameters: { label: "Parameters", example: "k=2.5", help: "A literal for a name" },
};

/** Returns the address of this view, filled in with a program and its sources, outputs and parameters. */
export function runAddress(request) {
  const lines = (bindings) => Object.entries(bindings ?? {}).map(([name, value]) => (name ? `${name}=${value}` : value)).join("\n");
  return href(["run"], { program: request.program, ...Object.fromEntries(Object.keys(boxes).map((box) => [box, lines(request[box])])) });
}

function parseBindings(box, text = "") {
  const bindings = new Map();
  for (const line of text.split("\n").map((line) => line.trim()).filter(Boolean)) {
    const [, name = "", value] = line.match(/^(?:([\p{ID_Start}_]\p{ID_Continue}*)\s*=\s*)?(.*)$/su);
    if (!name && box !== "outputs") throw new Error(`${boxes[box].label}: “${line}” needs a name before it, as in ${boxes[box].example.split("\n")[0]}`);
    if (bindings.has(name)) throw new Error(`${boxes[box].label}: there are two lines for ${name || "the last value"}`);
    bindings.set(name, value);
  }
  return Object.fromEntries(bindings);
}

/** Puts the cursor at the place in the program that an error names. */
function pointAt({ line, column }) {
  const editor = document.querySelector("#program");
  const lines = editor.value.split("\n");
  const before = [...lines.slice(0, line - 1), Array.from(lines[line - 1] ?? "").slice(0, column - 1).join("")].join("\n");
  editor.focus();
  editor.setSelectionRange(before.length, before.length);
}

export function runView(page) {
  page.title = "Run";
  const action = new Action(page);
  let plan = null;

  function send(title, use) {
    return action.run(title, async () => {
      plan = null;
      if (!page.query.program?.trim()) throw new Error("Type a program first.");
      const bindings = Object.keys(boxes).map((box) => [box, parseBindings(box, page.query[box])]);
      try {
        await use({ program: page.query.program, ...Object.fromEntries(bindings) });
      } catch (error) {
        if (error.place && !page.signal.aborted) pointAt(error.place);
        throw error;
      }
    });
  }
  const explain = () => send("Could not explain the program", async (request) => {
    plan = await api.explain(request, page.signal);
  });
  const run = () => send("Could not run the program", async (request) => {
    const { job } = await api.submit(request);
    if (!page.signal.aborted) page.leaveFor(href(["jobs", job]));
  });

  function shortcut(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    (event.shiftKey ? explain : run)();
  }

  const editor = (name, placeholder) => html`<textarea id=${name} class="editor" placeholder=${placeholder} spellcheck="false" autocapitalize="off"
    autocomplete="off" .value=${page.query[name] ?? ""} @input=${(event) => page.update({ [name]: event.target.value })}></textarea>`;

  return () => html`
    <div class="heading"><h1>Run a program</h1></div>
    <div class="card padded stack" @keydown=${shortcut}>
      <label class="field"><span>Program, in NumPy’s syntax. A stored tensor goes by its name</span>${editor("program", example)}</label>
      <div class="bindings">
        ${Object.entries(boxes).map(([name, box]) => html`<label class="field"><span>${box.label}</span>${editor(name, box.example)}<small>${box.help}</small></label>`)}
      </div>
      <div class="row">
        <button id="run" class="primary" aria-disabled=${action.busy} @click=${run}>${icon("run")}Run</button>
        <button id="explain" aria-disabled=${action.busy} @click=${explain}>Explain</button>
        ${page.query.program ? nothing : html`<button class="bare" @click=${() => page.update({ program: example, outputs: "@example" })}>Use the example</button>`}
        <span class="end muted roomy" role="status">${action.busy ? "Planning…" : "Ctrl+Enter runs, Shift+Enter explains"}</span>
      </div>
    </div>
    ${action.failure()}
    ${plan ? planOf(plan) : nothing}`;
}
