// One job: how it gets on, and below that its overview, its timeline or its plan.

import * as api from "../api.js";
import { bytes, count, duration, moment, shape } from "../format.js";
import { html, nothing } from "../html.js";
import { Action } from "../parts/action.js";
import { elapsed, hasEnded, isActive, jobButtons, progressBar, progressText, stateBadge } from "../parts/job-state.js";
import { planOf } from "../parts/plan.js";
import { code, program } from "../parts/program.js";
import { stagesCard, workersCard } from "../parts/stages.js";
import { empty, loaded, notice, warnings } from "../parts/states.js";
import { card, facts, figures, padded, place } from "../parts/widgets.js";
import { href } from "../router.js";
import { Timeline } from "../timeline/timeline.js";
import { missingView } from "./missing.js";
import { runAddress } from "./run.js";

// A tab is set up like a view, and its template is of the job's present status.
const tabs = new Map([
  ["", { label: "Overview", open: () => overview }],
  ["timeline", { label: "Timeline", open: timelineTab }],
  ["plan", { label: "Plan", open: planTab }],
]);

export function jobView(page) {
  const [, id, tabName = ""] = page.path;
  if (!tabs.has(tabName)) return missingView(page);
  page.title = `Job ${id}`;
  const status = page.watch((signal) => api.job(id, signal), (job) => (hasEnded(job) ? 0 : 1000));
  const action = new Action(page);
  const tab = tabs.get(tabName).open(page, id, status);

  const buttons = (job) => html`<div class="end">
    ${jobButtons(job, action, status)}
    ${job.program && hasEnded(job) ? html`<a class="button" href=${againAddress(job)}>Edit and run again</a>` : nothing}
  </div>`;

  const body = (job) => html`
    ${job.error ? notice("bad", "The job failed", job.error) : nothing}
    ${warnings(job.warnings)}
    ${hasEnded(job) ? nothing : progress(job)}
    ${summary(job)}
    <nav class="tabs" aria-label="Views of the job">
      ${Array.from(tabs, ([name, { label }]) => html`
        <a href=${href(["jobs", id, name].filter(Boolean))} aria-current=${name === tabName ? "page" : nothing}>${label}</a>`)}
    </nav>
    ${tab(job)}`;

  return () => html`
    <div class="heading">
      <h1><a class="parent" href=${href(["jobs"])}>Jobs</a> <span class="parent">/</span> <code>${id}</code></h1>
      ${status.data ? html`${stateBadge(status.data)}${buttons(status.data)}` : nothing}
    </div>
    ${action.failure()}
    ${loaded(status, "the job", body)}`;
}

function againAddress(job) {
  return runAddress({ ...job, outputs: Object.fromEntries((job.outputs ?? []).map(({ name = "", destination }) => [name, destination])) });
}

function activity(job) {
  const at = job.progress;
  if (job.state === "interrupted") return `It keeps what it has computed${job.expires ? ` until ${moment(job.expires)}` : ""}.`;
  if (job.state === "committing") return "Giving its results their names";
  if (job.state === "computed") return html`Its results wait for <code>submit wait ${job.job}</code> to fetch them.`;
  return at?.stage ? `Stage ${at.stage} of ${at.stages}: ${at.name}, ${count(at.tasks_done)} of ${count(at.tasks)} tasks` : "Starting";
}

function progress(job) {
  return html`<div class="card padded gauge">
    <div class="row"><span>${activity(job)}</span><span class="end">${progressText(job)}</span></div>${progressBar(job)}
  </div>`;
}

function summary(job) {
  const ofStages = (key) => job.stages.reduce((sum, stage) => sum + stage[key], 0);
  return figures([
    [isActive(job) ? "Running for" : "Took", duration(elapsed(job))],
    ["Tasks", count(job.summary.tasks)],
    ["Retries", count(ofStages("retries"))],
    ["Read", bytes(job.summary.bytes_read)],
    ["Wrote", bytes(job.summary.bytes_written)],
    ["Spilled", bytes(ofStages("bytes_spilled"))],
  ]);
}

function overview(job) {
  const binding = (kind, name, value) => [html`${kind} <code>${name}</code>`, value];
  const devices = Object.entries(job.summary.tasks_by_device ?? {}).map(([device, tasks]) => `${count(tasks)} on ${device}`);
  const details = facts([
    ...Object.entries(job.sources ?? {}).map(([name, source]) => binding("Source", name, place(source))),
    ...Object.entries(job.parameters ?? {}).map(([name, literal]) => binding("Parameter", name, html`<code>${literal}</code>`)),
    ...(job.outputs ?? []).map(({ name, destination }) => binding("Output", name, place(destination))),
    ["Submitted", moment(job.created)],
    hasEnded(job) ? ["Ended", moment(job.updated)] : ["Disk held", bytes(job.disk_bytes)],
    devices.length > 0 && ["Tasks", devices.join(", ")],
  ]);
  return html`
    <div class="columns">
      ${card("Program", job.program ? program(job.program) : padded(html`<p class="muted">It was submitted as a logical graph, which has no text.</p>`))}
      ${card("Details", padded(details))}
    </div>
    ${job.state === "done" ? job.results.map(resultCard) : nothing}
    ${job.stages.length > 0 ? stagesCard(job, job.workers?.length > 1) : nothing}
    ${job.workers?.length > 1 ? workersCard(job) : nothing}`;
}

function resultCard(result) {
  const type = result.dtype ? html`<code class="end muted">${result.dtype} ${shape(result.shape)}</code>` : nothing;
  const body = result.destination ? padded(html`<p>Written to ${place(result.destination)}</p>`) : code("Result", result.text);
  return card(result.name ? html`Result <code>${result.name}</code>` : "Result", body, type);
}

function timelineTab(page, id, status) {
  // A timeline is saved a moment after its job has ended, so it is asked for once more.
  let requestsAfterEnd = 0;
  const spans = page.watch((signal) => api.timeline(id, signal), () => (status.data && hasEnded(status.data) && ++requestsAfterEnd > 1 ? 0 : 2000));
  const timeline = new Timeline(page);
  return (job) => loaded(spans, "the timeline", (data) => {
    if (data.lanes.length === 0) {
      return empty("jobs", "No task has finished", hasEnded(job) ? "This job kept no timeline." : "Tasks appear here as they end.");
    }
    return html`${timeline.template(data, job.stages)}${stagesCard(job, false)}`;
  });
}

function planTab(page, id, status) {
  const plan = page.watch((signal) => api.plan(id, signal), (planned) => (planned.partial && !(status.data && hasEnded(status.data)) ? 5000 : 0));
  return () => loaded(plan, "the plan", planOf);
}
