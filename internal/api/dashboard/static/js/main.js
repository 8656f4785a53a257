// Starts the dashboard, and shows the view that the address names.

import { render } from "./html.js";
import { Page } from "./page.js";
import { currentRoute } from "./router.js";
import { session } from "./session.js";
import { shell } from "./shell.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { loginView } from "./views/login.js";
import { missingView } from "./views/missing.js";
import { runView } from "./views/run.js";
import { tensorView } from "./views/tensor.js";
import { tensorsView } from "./views/tensors.js";
import { workersView } from "./views/workers.js";

// A view is a function that sets a Page up, and returns the function that gives its present template.
function viewOf([section, item]) {
  if (!session.token) return loginView;
  switch (section) {
    case "jobs": return item ? jobView : jobsView;
    case "workers": return workersView;
    case "tensors": return item ? tensorView : tensorsView;
    case "run": return runView;
    default: return missingView;
  }
}

let page, content;

function draw() {
  render(shell(page, content()), document.body);
  document.title = `${page.title} · outcore`;
}

function open() {
  session.takeTokenFromAddress();
  const route = currentRoute();
  const previous = page;
  previous?.close();
  page = new Page(route, draw);
  content = viewOf(route.path)(page);
  draw();
  if (previous && !document.activeElement.closest(".tabs")) {
    document.querySelector("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

addEventListener("hashchange", open);
addEventListener("themechange", () => page.redraw());
session.addEventListener("login", open);
session.addEventListener("connection", () => page.redraw());
open();
