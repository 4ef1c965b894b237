import { closestMatch } from 'leven';

/** A second flag for some keys. */
const ALIASES: Record<string, string> = {
  repos: 'repo',
  harness: 'driver',
  every: 'poll-interval',
  trusted_owners: 'trust',
  stages: 'stage',
};

const kebab = (key: string): string => key.replaceAll('_', '-');

/** A key's flags, its own last. */
export const flagNames = (key: string): string[] =>
  [ALIASES[key], kebab(key)].filter((name) => typeof name === 'string').map((name) => `--${name}`);

/** ` Did you mean "x"?`, or nothing if no name is near. */
export function suggestion(wrong: string, names: string[]): string {
  const typed = wrong.trim().toLowerCase();
  const near =
    names.find((name) => name.toLowerCase() === typed || ALIASES[name] === kebab(typed)) ??
    closestMatch(typed, names, { maxDistance: Math.ceil(typed.length / 3) });
  return near === undefined ? '' : ` Did you mean "${near}"?`;
}
