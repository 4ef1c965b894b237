// An issue's key is how people write it: `acme/api#12` on a git host, `ENG-123` in a tracker of its own.
import type { RunOptions } from './settings.ts';

/** The part of a git host's keys that all issues of one repository share. */
export const keyPrefixOf = ({ owner, name }: { owner: string; name: string }): string => `${owner}/${name}#`;

/** The keys of the issues that `sluice run` named. */
export const namedKeys = ({ only }: RunOptions): string[] => only?.map(({ repo, number }) => `${repo}#${number}`) ?? [];

/** The key as it is written within its own project: `#12`, or still `ENG-123`. */
export const shortKey = (key: string): string => key.replace(/^.*(?=#)/, '');

const projectOf = (key: string): string => key.replace(/\d+$/, '').toLowerCase();

/** The key as it is written in the issue `from`. */
export const relativeKey = (key: string, from: string): string =>
  projectOf(key) === projectOf(from) ? shortKey(key) : key;
