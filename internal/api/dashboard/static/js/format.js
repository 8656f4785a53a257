// Numbers, sizes and times, written for people.

const grouped = new Intl.NumberFormat("en");
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

export const count = (n) => grouped.format(n);

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.floor(100 * share)}%`;

/** Writes a shape as NumPy does. */
export const shape = (lengths) => `(${lengths.join(", ")}${lengths.length === 1 ? "," : ""})`;

export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  const amount = n / 1024 ** power;
  return `${amount.toFixed(power > 0 && amount < 10 ? 1 : 0)} ${units[power]}`;
}

export function duration(seconds) {
  if (seconds <= 0) return "0 s";
  if (seconds < 0.9995e-3) return `${Math.round(seconds * 1e6)} µs`;
  if (seconds < 0.9995) return `${Math.round(seconds * 1e3)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

export function timeLeft(seconds) {
  return `${seconds < 59 ? `${Math.ceil(seconds)} s` : duration(Math.max(seconds, 60))} left`;
}

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, length]) => seconds >= length) ?? [];
  return unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
}

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** Writes a number with at most some significant digits. */
export function rounded(value, digits) {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf").toLowerCase();
  const near = Number(value.toPrecision(digits));
  const plain = near === 0 || (Math.abs(near) >= 1e-4 && Math.abs(near) < 10 ** Math.max(digits, 6));
  return plain ? String(near) : near.toExponential();
}
