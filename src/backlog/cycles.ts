/** `source` is blocked by `target`. Both are ledger ids. */
export interface BlockerLink {
  source: number;
  target: number;
  targetKey: string;
}

/** The shortest chain of links that leads from `issue` back to itself, if there is one. */
export function cycleThrough(issue: number, links: BlockerLink[]): BlockerLink[] | null {
  const bySource = Map.groupBy(links, ({ source }) => source);
  // Iterating over a map also visits what is added on the way, which makes this a breadth-first search.
  const paths = new Map<number, BlockerLink[]>([[issue, []]]);
  for (const [from, path] of paths) {
    for (const link of bySource.get(from) ?? []) {
      if (link.target === issue) return [...path, link];
      if (!paths.has(link.target)) paths.set(link.target, [...path, link]);
    }
  }
  return null;
}
