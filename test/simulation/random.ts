export type Random = ReturnType<typeof seeded>;

/** A small linear congruential generator: the same seed gives the same run. */
export function seeded(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1) >>> 0;
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return {
    chance: (odds: number) => odds > 0 && next() < odds,
    below: (limit: number) => Math.floor(next() * limit),
    pick: <Item>(items: readonly Item[]) => items[Math.floor(next() * items.length)]!,
  };
}
