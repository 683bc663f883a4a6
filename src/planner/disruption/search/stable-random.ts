/** A number from 0 up to 1 that looks random, and is the same on every pass for the same name and round. */
export function stableRandom(name: string, round: number): number {
  let bits = Math.imul(round + 1, 0x9e3779b1);
  for (let index = 0; index < name.length; index++) bits = Math.imul(bits ^ name.charCodeAt(index), 0x01000193);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
  return ((bits ^ (bits >>> 13)) >>> 0) / 2 ** 32;
}
