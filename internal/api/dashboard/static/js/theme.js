// Light or dark: as the system says, until the user chooses the other. The window gets "themechange" either way.

const storageKey = "outcore-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

const systemTheme = () => (system.matches ? "dark" : "light");

/** Returns the theme that is not in use. */
export const otherTheme = () => ((root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark");

export function switchTheme() {
  localStorage.setItem(storageKey, otherTheme() === systemTheme() ? "" : otherTheme());
  apply();
}

function apply() {
  root.dataset.theme = localStorage.getItem(storageKey) ?? "";
  dispatchEvent(new Event("themechange"));
}

system.addEventListener("change", apply);
apply();
