// Panning and zooming, by mouse, touch and keyboard.

import { html } from "../html.js";
import { iconButton } from "../parts/icons.js";

const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const gestureHelp = "Drag or use the arrow keys to pan. Scroll, pinch or press + and − to zoom, and 0 to see all.";

/**
 * Turns what the user does on a canvas into calls of a target. Places are in pixels from the canvas's corner.
 *
 *   pan(dx, dy)          moves the picture
 *   zoom(factor, place)  enlarges it about a place or, without one, about its middle
 *   reset()              shows all of it
 *   point(place)         tells what the user points at: a place, "middle" for the keyboard, or null
 */
export function attachGestures(canvas, target) {
  const pointers = new Map();
  const placeOf = (event) => ({ x: event.offsetX, y: event.offsetY });
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, placeOf(event));
    target.point(placeOf(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), placeOf(event)];
    if (from) {
      const other = Array.from(pointers.values()).find((place) => place !== from);
      pointers.set(event.pointerId, to);
      if (!other) target.pan(to.x - from.x, to.y - from.y);
      else if (distance(from, other) > 0) target.zoom(distance(to, other) / distance(from, other), other);
    }
    target.point(to);
  });
  canvas.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && target.point(null));
  canvas.addEventListener("dblclick", (event) => target.zoom(2, placeOf(event)));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) return target.pan(-event.deltaX, 0);
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    target.zoom(2 ** (-pixels / (event.ctrlKey ? 80 : 240)), placeOf(event)); // a pinch on a touchpad comes with Ctrl
  }, { passive: false });

  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = arrows[event.key];
    if (arrow) target.pan(-arrow[0] * (event.shiftKey ? 320 : 40), -arrow[1] * (event.shiftKey ? 320 : 40));
    else if (event.key === "+" || event.key === "=") target.zoom(2);
    else if (event.key === "-") target.zoom(0.5);
    else if (event.key === "0") target.reset();
    else return;
    event.preventDefault();
    target.point("middle");
  });
  canvas.addEventListener("blur", () => target.point(null));
}

export function zoomButtons(target) {
  return html`
    ${iconButton("minus", "Zoom out", () => target.zoom(0.5))}
    ${iconButton("plus", "Zoom in", () => target.zoom(2))}
    ${iconButton("fit", "Show all", () => target.reset())}`;
}
