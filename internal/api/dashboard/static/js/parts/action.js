// Requests that the user sets off, one at a time, and the question that comes before one that cannot be undone.

import { html, nothing, render } from "../html.js";
import { notice } from "./states.js";

export class Action {
  busy = false;
  #page;
  #failure = nothing;

  constructor(page) {
    this.#page = page;
  }

  /** Does some work, unless other work is under way. If it fails, failure() says so under a title. */
  async run(title, work) {
    if (this.busy) return;
    this.busy = true;
    this.#failure = nothing;
    this.#page.redraw();
    try {
      await work();
    } catch (error) {
      this.#failure = notice("bad", title, error.message);
    }
    this.busy = false;
    this.#page.redraw();
  }

  failure() {
    return this.#failure;
  }

  /** Asks a question in a dialog, and resolves to whether the user agreed. */
  confirm({ question, consequence, yes, no }) {
    const dialog = document.body.appendChild(document.createElement("dialog"));
    dialog.ariaLabel = question;
    render(html`<div class="stack">
      <h2>${question}</h2>
      <p class="muted">${consequence}</p>
      <div class="end">
        <button autofocus @click=${() => dialog.close()}>${no}</button>
        <button class="danger" @click=${() => dialog.close("yes")}>${yes}</button>
      </div>
    </div>`, dialog);
    dialog.showModal();
    this.#page.signal.addEventListener("abort", () => dialog.close());
    return new Promise((resolve) => dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }));
  }
}
