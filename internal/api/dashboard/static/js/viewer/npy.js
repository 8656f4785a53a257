// Reads the elements of a .npy file that the server has sent: little-endian, in C order, and of a known type.

import { rounded } from "../format.js";

function fromFloat16(bits) {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

const arrays = {
  bool: Uint8Array,
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  float16: Uint16Array, bfloat16: Uint16Array, float32: Float32Array, float64: Float64Array,
  complex64: Float32Array, complex128: Float64Array,
};

/** Writes a float with the fewest digits that tell it from its neighbours in its array, or with at most some. */
function floatText(array, i, mostDigits) {
  const kept = array instanceof Float32Array ? Math.fround : Number;
  let digits = 1;
  while (digits < mostDigits && kept(Number(array[i].toPrecision(digits))) !== array[i]) digits++;
  return rounded(array[i], digits);
}

export class Elements {
  /** The number that stands for each element in a picture. That of a complex one is its magnitude. */
  values;
  #dtype;
  #exact;

  constructor(dtype, file) {
    const header = new DataView(file);
    const start = header.getUint8(6) === 1 ? 10 + header.getUint16(8, true) : 12 + header.getUint32(8, true);
    let exact = new arrays[dtype](file, start);
    if (dtype === "float16") exact = Float32Array.from(exact, fromFloat16);
    if (dtype === "bfloat16") exact = new Float32Array(Uint32Array.from(exact, (bits) => bits << 16).buffer);
    this.#dtype = dtype;
    this.#exact = exact;
    if (dtype.startsWith("complex")) {
      this.values = new Float64Array(exact.length / 2).map((_, i) => Math.hypot(exact[2 * i], exact[2 * i + 1]));
    } else {
      this.values = dtype.endsWith("int64") ? Float64Array.from(exact, Number) : exact;
    }
  }

  /** Writes an element. Integers have all their digits, and floats at most some. */
  text(i, mostDigits = 17) {
    if (this.#dtype === "bool") return this.#exact[i] ? "True" : "False";
    if (this.#dtype.includes("int")) return String(this.#exact[i]);
    if (!this.#dtype.startsWith("complex")) return floatText(this.#exact, i, mostDigits);
    const [real, imaginary] = [2 * i, 2 * i + 1].map((part) => floatText(this.#exact, part, mostDigits));
    return `${real}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
  }
}
