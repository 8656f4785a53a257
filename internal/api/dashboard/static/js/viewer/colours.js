// The colour of a value. Brightness rises evenly, as in the pictures of `submit plot`.

const stops = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [240, 225, 60]];

export const gradient = `linear-gradient(to right, ${stops.map((stop) => `rgb(${stop.join(" ")})`).join()})`;

/** The bytes of 256 opaque colours, and then of the grey of NaN. */
const ramp = Uint8ClampedArray.from(Array.from({ length: 256 }, (_, level) => {
  const position = (level / 255) * (stops.length - 1);
  const below = Math.min(Math.floor(position), stops.length - 2);
  return [...stops[below].map((channel, i) => channel + (stops[below + 1][i] - channel) * (position - below)), 255];
}).flat().concat([170, 174, 184, 255]));

/** The same colours, as pixels of an ImageData. */
export const pixels = new Uint32Array(ramp.buffer);

/** Returns how far a value is from the low end of a range to the high. Halves keep the largest floats from overflowing. */
export const shareOf = (value, { low, high }) => (value === low && low === high ? 0.5 : (value / 2 - low / 2) / (high / 2 - low / 2));

/** Returns the index in `pixels` of a value's colour. */
export function levelOf(value, range) {
  const share = shareOf(value, range);
  return Number.isNaN(share) ? 256 : Math.round(255 * Math.min(Math.max(share, 0), 1));
}

/** Returns a colour of text that can be read on a value's colour. */
export const inkOn = (value, range) => (levelOf(value, range) < 140 ? "#ffffff" : "#11151c");
