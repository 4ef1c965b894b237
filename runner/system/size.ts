// Sizes, written as Docker and Podman take them: `512m`, `1.5 GiB`, or a number of bytes.
const UNITS = 'bkmgtp';
const SIZE = /^\+?([\d.]+(?:e[+-]?\d+)?) ?(?:([kmgtp])i?)?b?$/i;

export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

/** NaN if it is no size. */
export function bytesOf(size: string): number {
  const [, amount, unit = 'b'] = SIZE.exec(size) ?? [];
  return Math.floor(Number(amount) * 1024 ** UNITS.indexOf(unit.toLowerCase()));
}

export const formatSize = (bytes: number): string =>
  bytes < GIB ? `${Math.round(bytes / MIB)} MiB` : `${(bytes / GIB).toFixed(1)} GiB`;
