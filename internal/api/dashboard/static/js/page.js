// The life of one view: what it loads and keeps up to date, until the user goes to another.

import { href } from "./router.js";

const retryMilliseconds = 2000;

/** Something that is loaded from the server. It keeps its last data when a later request fails. */
class Resource {
  data;
  error;
  #page;
  #load;
  #interval;
  #timer;
  #requests = 0;

  constructor(page, load, interval) {
    this.#page = page;
    this.#load = load;
    this.#interval = interval;
    page.signal.addEventListener("abort", () => clearTimeout(this.#timer));
    this.refresh();
  }

  async refresh() {
    clearTimeout(this.#timer);
    const request = ++this.#requests;
    const began = performance.now();
    const outcome = await this.#load(this.#page.signal).then((data) => ({ data, error: null }), (error) => ({ error }));
    if (request !== this.#requests || this.#page.signal.aborted) return;
    Object.assign(this, outcome);
    this.#page.redraw();
    const wait = this.#wait();
    // A server that is slow to answer is asked less often.
    if (wait) this.#timer = setTimeout(() => this.#refreshWhenSeen(), Math.max(wait, Math.min(4 * (performance.now() - began), 5000)));
  }

  #wait() {
    if (!this.error) return this.#interval(this.data);
    return this.error.passing ? retryMilliseconds : 0;
  }

  #refreshWhenSeen() {
    if (document.hidden) {
      document.addEventListener("visibilitychange", () => this.refresh(), { once: true, signal: this.#page.signal });
    } else {
      this.refresh();
    }
  }
}

export class Page {
  title = "";
  #closing = new AbortController();
  /** Ends with the view. */
  signal = this.#closing.signal;
  #draw;
  #due = false;
  #addressTimer;

  constructor({ path, query }, draw) {
    this.path = path;
    this.query = query;
    this.#draw = draw;
  }

  /** Draws the view again, once for all the changes of this moment. */
  redraw() {
    if (this.#due) return;
    this.#due = true;
    queueMicrotask(() => {
      this.#due = false;
      if (!this.signal.aborted) this.#draw();
    });
  }

  /** Loads something, and again after the milliseconds that interval(data) gives, unless those are 0 or the tab is hidden. */
  watch(load, interval = () => 0) {
    return new Resource(this, load, interval);
  }

  /** Changes the view's query and draws it again. The address follows a little later, as browsers limit how often it may. */
  update(changes) {
    Object.assign(this.query, changes);
    this.redraw();
    clearTimeout(this.#addressTimer);
    const address = location.hash;
    this.#addressTimer = setTimeout(() => {
      if (location.hash === address) history.replaceState(null, "", href(this.path, this.query));
    }, 250);
  }

  /** Goes to another view. Going back finds this one as it is now. */
  leaveFor(address) {
    history.replaceState(null, "", href(this.path, this.query));
    location.hash = address;
  }

  close() {
    clearTimeout(this.#addressTimer);
    this.#closing.abort();
  }
}
