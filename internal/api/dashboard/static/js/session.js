// The token, and whether the server answers. The event "login" tells of a new token or none, and "connection" of the rest.

const storageKey = "outcore-token";

class Session extends EventTarget {
  token = localStorage.getItem(storageKey);
  /** Whether the server turned the last token down. */
  refused = false;
  /** Whether the latest request got no answer, and when one last did. */
  cutOff = false;
  lastAnswer = null;

  /** Takes the token out of a link from `submit dashboard`, so that it stays in neither the address nor the history. */
  takeTokenFromAddress() {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    if (token && location.hash.startsWith("#token=")) {
      this.#keep(token);
      history.replaceState(null, "", "#/jobs");
    }
  }

  logIn(token) {
    this.#keep(token);
    this.dispatchEvent(new Event("login"));
  }

  logOut({ refused = false } = {}) {
    this.token = null;
    this.refused = refused;
    localStorage.removeItem(storageKey);
    this.dispatchEvent(new Event("login"));
  }

  noteAnswer(answered) {
    if (answered) this.lastAnswer = new Date();
    if (this.cutOff === answered) {
      this.cutOff = !answered;
      this.dispatchEvent(new Event("connection"));
    }
  }

  #keep(token) {
    this.token = token;
    localStorage.setItem(storageKey, token);
  }
}

export const session = new Session();
