// Addresses of views, such as #/jobs/ID/timeline?zoom=4. They are in the fragment, which no server sees.

/** Returns the address of a view, without the query's empty values. */
export function href(path, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== "")));
  return `#/${path.map(encodeURIComponent).join("/")}${search && "?"}${search.replaceAll("%2C", ",")}`;
}

/** Returns the parts of the present address's path, and its query. */
export function currentRoute() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const query = Object.fromEntries(new URLSearchParams(search));
  try {
    return { path: (path || "jobs").split("/").map(decodeURIComponent), query };
  } catch {
    return { path: [""], query }; // a stray % names no view
  }
}

/** Reads a list of numbers from a query, or gives null unless it has so many. */
export function numbersOf(text, count) {
  const numbers = text ? text.split(",").map(Number) : [];
  return numbers.length === count && numbers.every(Number.isFinite) ? numbers : null;
}
