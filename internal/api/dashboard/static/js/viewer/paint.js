// Draws a plane from its tiles: as a heat map, or as a line.

import { centredLabel, clamp, multiples, roundStep } from "../canvas/axis.js";
import { clipped } from "../canvas/surface.js";
import { rounded } from "../format.js";
import { inkOn, levelOf, pixels, shareOf } from "./colours.js";

/** Returns the rectangle of a canvas that shows elements. The rest is for the labels of the axes. */
export function plotOf(plane, { width, height }) {
  const left = 22 + 6.5 * (plane.isLine ? 8 : String(plane.rows - 1).length);
  return { left, top: 14, width: Math.max(width - left - 16, 1), height: Math.max(height - 14 - 30, 1) };
}

/** Returns the round indices, at least some pixels apart, whose elements have their middles in view. */
const indicesOn = (axis, gap) => multiples(Math.max(roundStep(gap / axis.scale), 1), axis.from - 0.5, axis.to - 0.5);

function labelColumns(context, plot, x, bottom) {
  for (const index of indicesOn(x, 36 + 6.5 * String(Math.floor(x.to)).length)) {
    context.fillRect(Math.floor(x.pixelOf(index + 0.5)), bottom, 1, 4);
    centredLabel(context, String(index), x.pixelOf(index + 0.5), bottom + 14, plot.left + plot.width + 16);
  }
}

function labelRow(context, text, left, y) {
  context.textAlign = "right";
  context.fillRect(left - 4, Math.floor(y), 4, 1);
  context.fillText(text, left - 8, y);
}

/** Returns a canvas with a pixel for each of a tile's samples, and keeps it until the range of colours changes. */
function pictureOf(tile, range) {
  if (tile.picture?.low !== range.low || tile.picture?.high !== range.high) {
    const image = new ImageData(tile.columns.samples, tile.rows.samples);
    const out = new Uint32Array(image.data.buffer);
    for (let row = 0, i = 0; row < image.height; row++) {
      for (let column = 0; column < image.width; column++) out[i++] = pixels[levelOf(tile.elements.values[tile.offsetOf(row, column)], range)];
    }
    tile.picture = { ...range, canvas: new OffscreenCanvas(image.width, image.height) };
    tile.picture.canvas.getContext("2d").putImageData(image, 0, 0);
  }
  return tile.picture.canvas;
}

function paintTile(context, tile, { x, y }, range) {
  const [[top, bottom], [left, right]] = [tile.rows.shownOn(y), tile.columns.shownOn(x)];
  if (top >= bottom || left >= right) return;
  // A coarse tile under a close view would reach further than a canvas can count.
  const edge = (axis, samples, sample) => Math.round(clamp(axis.pixelOf(Math.min(samples.indexOf(sample), samples.stop)), -1e5, 1e5));
  const [x0, x1, y0, y1] = [edge(x, tile.columns, left), edge(x, tile.columns, right), edge(y, tile.rows, top), edge(y, tile.rows, bottom)];
  context.drawImage(pictureOf(tile, range), left, top, right - left, bottom - top, x0, y0, x1 - x0, y1 - y0);
}

function writeValues(context, tile, camera, range) {
  context.textAlign = "center";
  tile.forEachShown(camera, (row, column, offset) => {
    const text = tile.elements.text(offset, camera.x.scale < 90 ? 3 : 6);
    if (context.measureText(text).width > camera.x.scale - 4) return;
    context.fillStyle = inkOn(tile.elements.values[offset], range);
    context.fillText(text, camera.x.pixelOf(tile.columns.indexOf(column) + 0.5), camera.y.pixelOf(tile.rows.indexOf(row) + 0.5));
  });
}

/** The scene has the plot, the Camera, the tiles to draw, the range of values, and the sample that is pointed at. */
export function paintHeatMap(context, colours, { plot, camera, tiles, range, pointed }) {
  const { x, y } = camera;
  context.fillStyle = colours.text;
  labelColumns(context, plot, x, Math.round(y.pixelOf(y.to)));
  for (const index of indicesOn(y, 44)) labelRow(context, String(index), Math.round(x.pixelOf(x.from)), y.pixelOf(index + 0.5));
  clipped(context, plot, () => {
    context.fillStyle = colours.line;
    context.fillRect(x.pixelOf(x.from), y.pixelOf(y.from), (x.to - x.from) * x.scale, (y.to - y.from) * y.scale);
    context.imageSmoothingEnabled = false;
    for (const tile of tiles) {
      paintTile(context, tile, camera, range);
      if (x.scale >= 40 && y.scale >= 16 && tile.rows.step * tile.columns.step === 1) writeValues(context, tile, camera, range);
    }
    if (pointed) {
      const [width, height] = [Math.max(x.scale, 7), Math.max(y.scale, 7)];
      Object.assign(context, { strokeStyle: inkOn(pointed.value, range), lineWidth: 1.5 });
      context.strokeRect(x.pixelOf(pointed.column + 0.5) - width / 2, y.pixelOf(pointed.row + 0.5) - height / 2, width, height);
    }
  });
}

function labelValues(context, colours, plot, { low, high }, heightOf) {
  const gap = (high / 2 - low / 2) * (100 / plot.height);
  const distinct = gap > 1e-14 * Math.max(Math.abs(low), Math.abs(high), 1e-280);
  const step = roundStep(gap);
  for (const value of distinct ? multiples(step, low, high) : [low]) {
    context.fillStyle = colours.line;
    context.fillRect(plot.left, Math.floor(heightOf(value)), plot.width, 1);
    context.fillStyle = colours.text;
    labelRow(context, rounded(value, Math.abs(value) < 1e9 ? 9 : 4), plot.left, heightOf(value));
  }
}

/** Takes the same scene as paintHeatMap. The line breaks off where a value is not finite. */
export function paintLine(context, colours, { plot, camera: { x }, tiles, range, pointed }) {
  const heightOf = (value) => plot.top + 6 + (plot.height - 12) * (1 - clamp(shareOf(value, range), -100, 100));
  labelValues(context, colours, plot, range, heightOf);
  context.fillStyle = colours.text;
  labelColumns(context, plot, x, plot.top + plot.height);

  const [line, dots] = [new Path2D(), new Path2D()];
  const dot = (index, value, radius) => dots.roundRect(x.pixelOf(index + 0.5) - radius, heightOf(value) - radius, 2 * radius, 2 * radius, radius);
  let next = NaN; // the index whose sample goes on from the end of the line
  for (const { columns, elements } of tiles) {
    elements.values.forEach((value, sample) => {
      const index = columns.indexOf(sample);
      if (!Number.isFinite(value) || index < x.from - 2 * columns.step || index > x.to + columns.step) return;
      line[index === next ? "lineTo" : "moveTo"](x.pixelOf(index + 0.5), heightOf(value));
      if (x.scale >= 8 || index !== next) dot(index, value, x.scale >= 8 ? 2.5 : 1);
      next = index + columns.step;
    });
  }
  if (Number.isFinite(pointed?.value)) dot(pointed.column, pointed.value, 4.5);
  clipped(context, plot, () => {
    Object.assign(context, { strokeStyle: colours.accent, fillStyle: colours.accent, lineWidth: 1.25, lineJoin: "round" });
    context.stroke(line);
    context.fill(dots);
  });
}
