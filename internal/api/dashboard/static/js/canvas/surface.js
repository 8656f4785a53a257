// A canvas that is sharp at any size and pixel density, and is painted at most once a frame.

export class Surface {
  canvas = document.createElement("canvas");
  /** Its size in CSS pixels, which are 0 until it is on the page. */
  width = 0;
  height = 0;
  #paint;
  #due = false;

  /** paint(context, colours) draws all of it, in CSS pixels. The page is drawn again when the size changes. */
  constructor(page, label, paint) {
    this.#paint = paint;
    Object.assign(this.canvas, { tabIndex: 0, role: "application", ariaLabel: label });
    const observer = new ResizeObserver(([{ contentRect }]) => {
      this.width = contentRect.width;
      this.height = contentRect.height;
      this.repaint();
      page.redraw();
    });
    observer.observe(this.canvas);
    page.signal.addEventListener("abort", () => observer.disconnect());
    addEventListener("themechange", () => this.repaint(), { signal: page.signal });
  }

  repaint() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      if (this.width > 0 && this.canvas.isConnected) this.#paintNow();
    });
  }

  #paintNow() {
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    const style = getComputedStyle(this.canvas);
    const context = this.canvas.getContext("2d");
    context.scale(this.canvas.width / this.width, this.canvas.height / this.height);
    context.font = `11px ${style.fontFamily}`;
    context.textBaseline = "middle";
    this.#paint(context, { text: style.color, line: style.borderColor, accent: style.accentColor });
  }
}

/** Calls draw() with all but a rectangle protected from it. */
export function clipped(context, { left, top, width, height }, draw) {
  context.save();
  context.beginPath();
  context.rect(left, top, width, height);
  context.clip();
  draw();
  context.restore();
}
