// The workers, each with its memory, disk, slots and throughput.

import * as api from "../api.js";
import { bytes, count } from "../format.js";
import { html, nothing, repeat, svg } from "../html.js";
import { empty, loaded } from "../parts/states.js";
import { badge, facts, figures, gauge, padded, swatch } from "../parts/widgets.js";
import { href } from "../router.js";

/** How many readings of a worker's throughput are drawn, at one a second. */
const readings = 60;

const rate = (bytesPerSecond) => `${bytes(bytesPerSecond)}/s`;

export function workersView(page) {
  page.title = "Workers";
  let histories = new Map();
  const workers = page.watch(async (signal) => {
    const all = await api.workers(signal);
    histories = new Map(all.map((worker) => [worker.id, [...(histories.get(worker.id) ?? []), worker].slice(-readings)]));
    return all.sort((a, b) => a.id.localeCompare(b.id));
  }, () => 1000);

  function list(all) {
    if (all.length === 0) return empty("workers", "No worker is running", html`Start one with <code>worker --server URL</code>.`);
    const total = (of) => all.reduce((sum, worker) => sum + of(worker), 0);
    return html`
      ${figures([
        ["Workers", count(all.length)],
        ["Slots in use", `${total((worker) => worker.running)} of ${total((worker) => worker.slots)}`],
        ["Memory", bytes(total((worker) => worker.resident_bytes))],
        ["Budget", bytes(total((worker) => worker.memory))],
        ["Reading", rate(total((worker) => worker.bytes_read_per_second))],
        ["Writing", rate(total((worker) => worker.bytes_written_per_second))],
      ])}
      <div class="columns workers">${repeat(all, (worker) => worker.id, (worker) => workerCard(worker, histories.get(worker.id) ?? []))}</div>`;
  }

  return () => html`<div class="heading"><h1>Workers</h1></div>${loaded(workers, "the workers", list)}`;
}

function workerCard(worker, history) {
  const { running } = worker;
  const memory = worker.resident_bytes / worker.memory;
  const disk = 1 - worker.free_disk / worker.disk_bytes;
  const jobs = worker.jobs?.map((id) => html`<a class="mono" href=${href(["jobs", id])}>${id}</a> `);
  return html`<section class="card worker">
    <header>
      <h2 class="mono">${worker.id}</h2>
      <div class="end">
        ${worker.scheduler ? badge("quiet", "scheduler") : nothing}
        ${worker.draining ? badge("warn", "draining") : badge(running > 0 ? "accent" : "good", running > 0 ? "busy" : "idle")}
      </div>
    </header>
    ${padded(html`
      ${gauge("Memory", `${worker.resident_bytes ? bytes(worker.resident_bytes) : "an unknown part"} of ${bytes(worker.memory)}`, memory, memory > 1 ? "bad" : "accent")}
      ${gauge("Disk", `${bytes(worker.free_disk)} free of ${bytes(worker.disk_bytes)}`, disk, disk > 0.9 ? "warn" : "accent")}
      ${gauge("Slots", `${running} of ${worker.slots} in use`, running / worker.slots)}
      ${throughput(worker, history)}
      ${facts([
        ["Device", worker.device],
        ["Host", worker.host],
        ["Tasks done", count(worker.tasks_done)],
        ["Working on", jobs ?? "nothing"],
        worker.shares && ["Shares", worker.shares.map((folder) => html`<div class="mono">${folder}</div>`)],
      ])}`)}
  </section>`;
}

function throughput(worker, history) {
  const peak = Math.max(...history.flatMap((reading) => [reading.bytes_read_per_second, reading.bytes_written_per_second]), 0);
  const line = (kind) => {
    const points = history.map((reading, i) => `${readings - history.length + i},${94 - (88 * reading[`bytes_${kind}_per_second`]) / (peak || 1)}`);
    return svg`<polyline class=${kind} points=${points.join(" ")}></polyline>`;
  };
  return html`<div class="gauge">
    <div class="row">Throughput<span class="end legend">
      <span>${swatch("var(--reading)")}reads ${rate(worker.bytes_read_per_second)}</span>
      <span>${swatch("var(--writing)")}writes ${rate(worker.bytes_written_per_second)}</span>
    </span></div>
    <svg class="sparkline" viewBox="0 0 ${readings - 1} 100" preserveAspectRatio="none" role="img" aria-label="The last minute, with a peak of ${rate(peak)}">
      ${line("read")}${line("written")}
    </svg>
  </div>`;
}
