// A plan, as `submit explain --verbose` prints it.

import { bytes, count, plural, shape } from "../format.js";
import { html, nothing } from "../html.js";
import { stageColour } from "./stages.js";
import { notice, warnings } from "./states.js";
import { badge, card, facts, figures, padded, swatch, table } from "./widgets.js";

const mostStages = 500;

const stageColumns = [
  ["Stage"], ["Does"], ["Tasks", "number"], ["Tile", "roomy"], ["Device", "roomy"], ["Reads", "number"], ["Writes", "number"], ["To", "roomy"],
];

function stageRow(stage, index) {
  return html`<tr>
    <td>${swatch(stageColour(stage.in_scan_of ?? index + 1))}${index + 1}</td>
    <td class="fill" title=${stage.name}>${stage.name}</td>
    <td class="number">${count(stage.tasks)}</td>
    <td class="mono roomy">${shape(stage.tile ?? [])}</td>
    <td class="roomy">${stage.device}</td>
    <td class="number">${stage.in_scan_of ? `with ${stage.in_scan_of}` : bytes(stage.bytes_read)}</td>
    <td class="number">${bytes(stage.bytes_written)}</td>
    <td class="roomy">${stage.to}</td>
  </tr>`;
}

const leftOut = (number, noun) => (number > 0 ? html`<footer>And ${plural(number, `more ${noun}`)}.</footer>` : nothing);

function passes(plan) {
  const decisions = plan.passes.map((note) => [
    html`<code>${note.pass}</code>`,
    html`${note.applied ? badge("good", "applied") : badge("quiet", "declined")} ${note.text}`,
  ]);
  return card("What the planner decided", html`${padded(facts(decisions))}${leftOut(plan.passes_left_out, "decision")}`);
}

export function planOf(plan) {
  const stages = plan.stages ?? [];
  const results = plan.results.map((result) => [
    result.name || result.destination || "result",
    html`<code>${result.dtype ? `${result.dtype} ${shape(result.shape)}` : result.text}</code>`,
  ]);
  return html`<div class="stack plan">
    ${warnings(plan.warnings)}
    ${plan.partial ? notice("accent", "A shape depends on the data, so more stages are planned after these.") : nothing}
    ${figures([
      ["Tasks", count(plan.tasks)],
      ["At once", count(plan.tasks_at_once)],
      ["Memory a task", bytes(plan.task_memory)],
      ["Will read", bytes(plan.bytes_read)],
      ["Will write", bytes(plan.bytes_written)],
      ["Scratch disk", bytes(plan.scratch_bytes)],
    ])}
    ${card("Stages", html`${table("Planned stages", stageColumns, stages.slice(0, mostStages).map(stageRow))}${leftOut(stages.length - mostStages, "stage")}`)}
    <div class="columns">
      ${results.length > 0 ? card("Results", padded(facts(results))) : nothing}
      ${plan.passes?.length > 0 ? passes(plan) : nothing}
    </div>
  </div>`;
}
