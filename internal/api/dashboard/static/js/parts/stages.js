// Where a job's time went, by stage and by worker.

import { bytes, count, duration } from "../format.js";
import { html, nothing } from "../html.js";
import { card, swatch, table } from "./widgets.js";

// These show in both themes. None is red, which marks failures.
const stageColours = ["#5b6cf0", "#19b3a0", "#f0a330", "#b565d9", "#3d9be9", "#8bb830", "#ee85b5", "#a88664"];

/** Returns the colour of a stage, by its number from 1. The number 0 stands for the stages that are not listed. */
export const stageColour = (number) => (number > 0 ? stageColours[(number - 1) % stageColours.length] : "#8b94a7");

const phases = ["reading", "computing", "writing", "waiting"];

const slotSeconds = (work) => phases.reduce((sum, phase) => sum + work[`${phase}_seconds`], 0);

const legend = html`<div class="end legend">${phases.map((phase) => html`<span>${swatch(`var(--${phase})`)}${phase}</span>`)}</div>`;

/** A bar of some work's phases, as long as its share of the longest work in its table. */
function timeSplit(work, longest) {
  const label = phases.map((phase) => `${phase} ${duration(work[`${phase}_seconds`])}`).join(", ");
  const style = (phase) => `width: ${((100 * work[`${phase}_seconds`]) / (longest || 1)).toFixed(1)}%; --tone: var(--${phase})`;
  return html`<div class="time-split" role="img" aria-label=${label} title=${label}>
    <div class="bar">${phases.map((phase) => html`<span .style=${style(phase)}></span>`)}</div>
  </div>`;
}

const workColumns = [
  ["Tasks", "number"], ["Retries", "number roomy"], ["Read", "number roomy"], ["Wrote", "number roomy"], ["Spilled", "number roomy"], ["Slots’ time"],
];

function workCells(work, longest) {
  return html`
    <td class="number">${count(work.tasks)}${work.tasks < work.tasks_planned ? ` / ${count(work.tasks_planned)}` : ""}</td>
    <td class="number roomy">${count(work.retries)}</td>
    <td class="number roomy">${bytes(work.bytes_read)}</td>
    <td class="number roomy">${bytes(work.bytes_written)}</td>
    <td class="number roomy">${bytes(work.bytes_spilled)}</td>
    <td>${timeSplit(work, longest)}</td>`;
}

/** A row for each stage. Each is followed by its workers, if byWorker is set. */
export function stagesCard(job, byWorker) {
  const longest = Math.max(...job.stages.map(slotSeconds));
  const workerRow = (work) => html`<tr class="minor"><td class="fill">on ${work.worker}</td><td></td>${workCells(work, longest)}</tr>`;
  const rows = job.stages.map((stage) => html`
    <tr>
      <td class="fill" title=${stage.name}>${swatch(stageColour(stage.stage))}<span class="muted">${stage.stage || ""}</span> ${stage.name}</td>
      <td class="number">${duration(stage.seconds)}</td>
      ${workCells(stage, longest)}
    </tr>
    ${byWorker ? stage.workers?.map(workerRow) : nothing}`);
  return card("Where the time went", table("Stages", [["Stage"], ["Took", "number"], ...workColumns], rows), legend);
}

export function workersCard(job) {
  const longest = Math.max(...job.workers.map(slotSeconds));
  const rows = job.workers.map((work) => html`<tr>
    <td class="fill mono">${work.worker}</td><td class="number roomy">${bytes(work.bytes_moved)}</td>${workCells(work, longest)}
  </tr>`);
  return card("By worker", table("Workers of the job", [["Worker"], ["From others", "number roomy"], ...workColumns], rows), legend);
}
