// Asks for the token. The address is left alone, so the view that it names follows.

import { html, nothing } from "../html.js";
import { notice } from "../parts/states.js";
import { session } from "../session.js";

export function loginView(page) {
  page.title = "Log in";
  function submit(event) {
    event.preventDefault();
    session.logIn(event.target.elements.token.value.trim());
  }
  return () => html`<form class="card login stack" @submit=${submit}>
    <h1>Log in</h1>
    <p class="muted">Run <code>submit dashboard</code> for a link that logs in, or paste the service’s token here.</p>
    ${session.refused ? notice("bad", "The server did not accept the token.") : nothing}
    <label class="field"><span>Token</span><input name="token" type="password" autocomplete="current-password" required></label>
    <button class="primary">Log in</button>
  </form>`;
}
