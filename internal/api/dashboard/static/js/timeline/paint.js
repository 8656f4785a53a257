// Draws a timeline: a lane for each slot or worker, and in it a span for each task in the colour of its stage.

import { centredLabel, clamp, multiples, roundStep } from "../canvas/axis.js";
import { clipped } from "../canvas/surface.js";
import { rounded } from "../format.js";
import { stageColour } from "../parts/stages.js";

const failureColour = "#e5484d";

/** Returns where the lanes go on a canvas of some width, and how high that has to be. */
export function layOut(lanes, canvasWidth) {
  const laneHeight = clamp(Math.floor(260 / lanes), 14, 44);
  const left = canvasWidth < 560 ? 74 : 150;
  const plot = { left, top: 32, width: Math.max(canvasWidth - left - 16, 1), height: lanes * laneHeight };
  return { plot, laneHeight, height: plot.top + plot.height + 12 };
}

export const laneLabel = (timeline, lane) => (timeline.by_worker ? lane.worker : `${lane.worker} · ${lane.slot + 1}`);

/** Cuts off the start of a label that is too long, as the IDs of workers differ at their ends. */
function fitted(context, text, width) {
  let cut = 0;
  const label = () => (cut > 0 ? `…${text.slice(cut)}` : text);
  while (cut < text.length && context.measureText(label()).width > width) cut++;
  return label();
}

function paintTimeAxis(context, colours, plot, axis) {
  const gap = 80 / axis.scale;
  const [unit, length] = [["h", 3600e6], ["min", 60e6], ["s", 1e6]].find(([, length]) => gap >= length / 2) ?? (axis.to < 1e6 ? ["ms", 1e3] : ["s", 1e6]);
  for (const time of multiples(roundStep(gap / length) * length, axis.from, axis.to)) {
    const x = Math.round(axis.pixelOf(time));
    context.fillStyle = colours.line;
    context.fillRect(x, plot.top - 5, 1, plot.height + 5);
    context.fillStyle = colours.text;
    centredLabel(context, `${rounded(time / length, 12)} ${unit}`, x, plot.top - 15, plot.left + plot.width + 16);
  }
}

/** A span's height is the share of its time in which the lane's slots were at work. */
function paintSpan(context, span, slots, box) {
  const busy = (span.reading + span.computing + span.writing) / Math.max(span.end - span.start, 1) / slots;
  const height = box.height * clamp(busy, 0.15, 1);
  context.fillStyle = span.tasks > 0 ? stageColour(span.stage) : failureColour;
  context.fillRect(box.x, box.y + box.height - height, box.width, height);
  if (span.failed) {
    context.fillStyle = failureColour;
    context.fillRect(box.x, box.y, Math.max(box.width, 3), 4);
  }
}

export function paintTimeline(context, colours, timeline, { plot, laneHeight }, axis, pointed) {
  paintTimeAxis(context, colours, plot, axis);
  timeline.lanes.forEach((lane, index) => {
    const top = plot.top + index * laneHeight;
    if (lane.worker !== timeline.lanes[index - 1]?.worker) {
      context.fillStyle = colours.line;
      context.fillRect(12, top, plot.left + plot.width - 12, 1);
    }
    context.fillStyle = colours.text;
    context.textAlign = "right";
    context.fillText(fitted(context, laneLabel(timeline, lane), plot.left - 18), plot.left - 8, top + laneHeight / 2 + 1);

    const margin = Math.round(laneHeight / 9);
    const boxOf = (span) => {
      const x = Math.max(Math.round(axis.pixelOf(span.start)), 0);
      const width = Math.min(Math.round(axis.pixelOf(span.end)), plot.left + plot.width + 8) - x;
      return { x, y: top + 1 + margin, width: width > 4 ? width - 1 : Math.max(width, 1), height: laneHeight - 1 - 2 * margin };
    };
    clipped(context, plot, () => {
      const visible = lane.spans.filter((span) => span.end >= axis.from && span.start <= axis.to);
      for (const span of visible) paintSpan(context, span, timeline.by_worker ? lane.slot + 1 : 1, boxOf(span));
      if (visible.includes(pointed)) {
        const { x, y, width, height } = boxOf(pointed);
        Object.assign(context, { strokeStyle: colours.text, lineWidth: 2 });
        context.strokeRect(x - 1, y - 1, width + 2, height + 2);
      }
    });
  });
}
