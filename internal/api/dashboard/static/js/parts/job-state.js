// A job's state and progress, and the buttons that change them.

import * as api from "../api.js";
import { percent, timeLeft } from "../format.js";
import { html, nothing } from "../html.js";
import { badge, bar } from "./widgets.js";

export const stateTones = {
  running: "accent", committing: "accent", computed: "warn", interrupted: "warn", done: "good", failed: "bad", cancelled: "quiet",
};

export const hasEnded = (job) => ["done", "failed", "cancelled"].includes(job.state);

export const isActive = (job) => ["running", "committing"].includes(job.state);

export const stateBadge = (job) => badge(stateTones[job.state] ?? "quiet", job.state);

/** Returns the seconds from a job's submission to its end or, while it runs, to now. */
export function elapsed(job) {
  return (Math.max(Date.parse(job.updated), isActive(job) ? Date.now() : 0) - Date.parse(job.created)) / 1000;
}

const shareDone = (job) => (["committing", "computed"].includes(job.state) ? 1 : job.progress?.fraction ?? 0);

export const progressBar = (job) => bar("progressbar", `Progress of job ${job.job}`, shareDone(job), stateTones[job.state]);

export function progressText(job) {
  const left = job.state === "running" && job.progress?.seconds_left;
  return percent(shareDone(job)) + (left ? ` · ${timeLeft(left)}` : "");
}

/** The buttons that a job's state allows. They run in an Action, and refresh a Resource afterwards. */
export function jobButtons(job, action, resource) {
  const change = (title, request) => action.run(title, () => request(job.job).finally(() => resource.refresh()));
  const resume = () => change(`Could not resume job ${job.job}`, api.resumeJob);
  async function cancel() {
    const agreed = await action.confirm({
      question: `Cancel job ${job.job}?`,
      consequence: "What it has computed is deleted, and it cannot be resumed. Its destinations stay as they were.",
      yes: "Cancel the job",
      no: "Keep it",
    });
    if (agreed) change(`Could not cancel job ${job.job}`, api.cancelJob);
  }
  return html`
    ${job.state === "interrupted" ? html`<button class="resume" aria-label="Resume job ${job.job}" aria-disabled=${action.busy} @click=${resume}>Resume</button>` : nothing}
    ${hasEnded(job) || job.state === "committing" ? nothing
      : html`<button class="cancel danger" aria-label="Cancel job ${job.job}" aria-disabled=${action.busy} @click=${cancel}>Cancel</button>`}`;
}
