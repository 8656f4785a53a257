// The requests that the dashboard makes of the HTTP API.

import { session } from "./session.js";

/** How long the server may take over a question that needs no work, before it counts as cut off. */
const patienceMilliseconds = 15000;

/** A request that failed. It is `passing` if the same request may succeed later. */
class RequestError extends Error {
  constructor({ error, status, place }) {
    super(error);
    this.place = place;
    this.unanswered = !status;
    this.passing = !status || status >= 500;
  }
}

async function request(path, { method = "GET", query, body, signal, read = (response) => response.json() } = {}) {
  const headers = { Authorization: `Bearer ${session.token}`, ...(body && { "Content-Type": "application/json" }) };
  const url = `api/v1/${path.map(encodeURIComponent).join("/")}${query ? `?${new URLSearchParams(query)}` : ""}`;
  let response, answer;
  try {
    response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body), cache: "no-store" });
    answer = await (response.ok ? read(response) : response.json());
  } catch (error) {
    // An error that is not the API's own comes from a proxy, which has not reached the server either.
    if (error.name !== "AbortError") session.noteAnswer(false);
    throw new RequestError({ error: "The server did not answer." });
  }
  session.noteAnswer(true);
  if (response.status === 401 && session.token) session.logOut({ refused: true });
  if (!response.ok) throw new RequestError(answer);
  return answer;
}

const ask = (path, signal, query) => request(path, { query, signal: AbortSignal.any([signal, AbortSignal.timeout(patienceMilliseconds)]) });

export const activity = async (signal) => (await ask(["activity"], signal)).jobs;
export const job = (id, signal) => ask(["jobs", id], signal);
export const timeline = (id, signal) => ask(["jobs", id, "timeline"], signal);
export const plan = (id, signal) => request(["jobs", id, "plan"], { signal });
export const cancelJob = (id) => request(["jobs", id, "cancel"], { method: "POST" });
export const resumeJob = (id) => request(["jobs", id, "resume"], { method: "POST" });

export const submit = (body) => request(["jobs"], { method: "POST", body });
export const explain = (body, signal) => request(["explain"], { method: "POST", query: { verbose: true }, body, signal });

export const workers = async (signal) => (await ask(["workers"], signal)).workers;

export const tensors = async (signal) => (await ask(["tensors"], signal)).tensors;
export const tensor = (name, signal) => ask(["info"], signal, { source: `@${name}` });
export const placement = (name, signal) => ask(["tensors", `@${name}`, "placement"], signal);
export const removeTensor = (name) => request(["tensors", `@${name}`], { method: "DELETE" });

/** Resolves to a slice of a stored tensor, such as "::2,5", as the bytes of a .npy file. */
export function slice(name, index, signal) {
  return request(["tensors", `@${name}`], { query: { slice: index }, signal, read: (response) => response.arrayBuffer() });
}
