// What stands around every view: the navigation, and the warning that the server does not answer.

import { html, nothing } from "./html.js";
import { icon, iconButton } from "./parts/icons.js";
import { href } from "./router.js";
import { session } from "./session.js";
import { otherTheme, switchTheme } from "./theme.js";

const sections = { jobs: "Jobs", workers: "Workers", tensors: "Tensors", run: "Run" };

function navigation(page) {
  return html`<nav aria-label="Sections">
    ${Object.entries(sections).map(([section, label]) => html`
      <a href=${href([section])} aria-current=${section === page.path[0] ? "page" : nothing}>${icon(section)}${label}</a>`)}
  </nav>`;
}

function cutOff() {
  const age = session.lastAnswer ? `This is what it said at ${session.lastAnswer.toLocaleTimeString()}.` : "";
  return html`<p class="cut-off" role="alert"><strong>Cut off from the server.</strong> ${age} Trying again…</p>`;
}

export function shell(page, content) {
  return html`
    <button class="skip" @click=${() => document.querySelector("main").focus()}>Skip to the content</button>
    <header class="top"><div>
      <a class="brand" href=${href(["jobs"])}><img src="static/icon.svg" alt="" width="22" height="22">outcore</a>
      ${session.token ? navigation(page) : nothing}
      <div class="tools">
        ${iconButton(otherTheme(), `Use the ${otherTheme()} theme`, switchTheme, "bare")}
        ${session.token ? iconButton("leave", "Log out", () => session.logOut(), "bare") : nothing}
      </div>
    </div></header>
    ${session.cutOff && session.token ? cutOff() : nothing}
    <main tabindex="-1">${content}</main>`;
}
