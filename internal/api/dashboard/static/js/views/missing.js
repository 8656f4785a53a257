// What an address shows that names no view.

import { html } from "../html.js";
import { empty } from "../parts/states.js";
import { href } from "../router.js";

export function missingView(page) {
  page.title = "No such page";
  return () => empty("search", "There is no such page", html`Check the address, or go to the <a href=${href(["jobs"])}>jobs</a>.`);
}
