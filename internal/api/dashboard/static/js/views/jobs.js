// The unfinished jobs and the latest others, newest first.

import * as api from "../api.js";
import { bytes, count, duration } from "../format.js";
import { html, nothing, repeat } from "../html.js";
import { Action } from "../parts/action.js";
import { icon } from "../parts/icons.js";
import { elapsed, hasEnded, isActive, jobButtons, progressBar, progressText, stateBadge, stateTones } from "../parts/job-state.js";
import { empty, loaded } from "../parts/states.js";
import { figures, matchesSearch, pagedFooter, pageLengthOf, searchBox, table, timeAgo } from "../parts/widgets.js";
import { href } from "../router.js";

const columns = [
  ["Job", "roomy"], ["State", "roomy"], ["Program"], ["Progress", "roomy"], ["Took", "number roomy"], ["Submitted", "roomy"],
  [html`<span class="for-readers">Actions</span>`],
];

export function jobsView(page) {
  page.title = "Jobs";
  const jobs = page.watch(api.activity, (all) => (all.some(isActive) ? 1000 : 2000));
  const action = new Action(page);

  function row(job) {
    const link = html`<a class="mono" href=${href(["jobs", job.job])}>${job.job}</a>`;
    const progress = html`<div class="job-progress">${progressBar(job)}<span class="muted">${progressText(job)}</span></div>`;
    const outcome = job.error ? html`<div class="job-progress muted" title=${job.error}><span class="clipped">${job.error}</span></div>`
      : html`<span class="muted">${bytes(job.bytes_read)} read, ${bytes(job.bytes_written)} written</span>`;
    return html`<tr data-job=${job.job}>
      <td class="roomy">${link}</td>
      <td class="roomy">${stateBadge(job)}</td>
      <td class="fill">
        <div class="narrow">${link} ${stateBadge(job)} <span class="muted">${hasEnded(job) ? duration(elapsed(job)) : ""}</span></div>
        <code title=${job.program}>${job.program || "a logical graph"}</code>
        <div class="narrow">${hasEnded(job) ? nothing : progress}</div>
      </td>
      <td class="roomy">${hasEnded(job) ? outcome : progress}</td>
      <td class="number roomy">${duration(elapsed(job))}</td>
      <td class="muted roomy">${timeAgo(job.created)}</td>
      <td class="number">${jobButtons(job, action, jobs)}</td>
    </tr>`;
  }

  function list(all) {
    if (all.length === 0) {
      return empty("jobs", "No jobs yet", html`<a href=${href(["run"])}>Run a program</a> here, or with <code>submit run</code>.`);
    }
    const wanted = (job) => (!page.query.state || job.state === page.query.state) && matchesSearch(page, job.job, job.program);
    const found = all.filter(wanted).sort((a, b) => hasEnded(a) - hasEnded(b) || Date.parse(b.created) - Date.parse(a.created));
    const inState = (state) => count(all.filter((job) => job.state === state).length);
    return html`
      ${figures([["Running", inState("running")], ["Interrupted", inState("interrupted")], ["Failed", inState("failed")]])}
      ${found.length === 0 ? empty("search", "No job matches", "Change the search or the state.") : html`<div class="card">
        ${table("Jobs", columns, repeat(found.slice(0, pageLengthOf(page)), (job) => job.job, row))}
        ${pagedFooter(page, found.length)}
      </div>`}`;
  }

  return () => html`
    <div class="heading">
      <h1>Jobs</h1>
      <div class="end filter">
        ${searchBox(page, "Find a job")}
        <select aria-label="State" @change=${(event) => page.update({ state: event.target.value })}>
          <option value="">Any state</option>
          ${Object.keys(stateTones).map((state) => html`<option value=${state} .selected=${state === page.query.state}>${state}</option>`)}
        </select>
        <a class="button primary roomy" href=${href(["run"])}>${icon("run")}Run a program</a>
      </div>
    </div>
    ${action.failure()}
    ${loaded(jobs, "the jobs", list)}`;
}
