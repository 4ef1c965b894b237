import { startGitHub, type TestGitHub } from '../support/github/index.ts';
import { newUser, type User } from '../support/user.ts';

export function percentile(values: number[], rank: number) {
  const sorted = values.toSorted((a, b) => a - b);
  return Math.round(sorted[Math.ceil((rank / 100) * sorted.length) - 1]! * 10) / 10;
}

export async function timed(work: () => Promise<unknown>) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function sample(times: number, work: () => Promise<unknown>) {
  const samples = [];
  for (let n = 0; n < times; n++) samples.push(await timed(work));
  return samples;
}

export async function until(holds: () => Promise<boolean> | boolean, everyMs = 50) {
  for (
    const deadline = Date.now() + 20 * 60_000;
    !(await holds());
    await new Promise((resolve) => setTimeout(resolve, everyMs))
  ) {
    if (Date.now() > deadline) throw new Error(`This never came to hold: ${holds}`);
  }
}

/** A GitHub stand-in and a user, for the length of one measurement. */
export async function onGitHub<Value>(measure: (forge: TestGitHub, user: User) => Promise<Value>) {
  const forge = await startGitHub({ validate: false });
  const user = newUser(forge.env);
  try {
    return await measure(forge, user);
  } finally {
    await user.close();
    await forge.stop();
  }
}

export const headless = () => ({ labels: ['headless'] });

export const scopeOf = (repos: string[], more = '') =>
  `[scopes.core]\nrepos = ${JSON.stringify(repos)}\nforge = "github"\nharness = "command"\n${more}\n`;

export const filesOf = (count: number) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`src/${n % 200}/file-${n}.txt`, `File ${n}\n`.repeat(40)]),
  );

/** An agent that works for `seconds`, commits, and prints when it began and ended. `tail` follows the times. */
export const timedAgent = (seconds: number, tail = '') =>
  `cat >/dev/null; began=$(date +%s%3N); sleep ${seconds}; echo $began > change.txt; git add change.txt; ` +
  `git -c user.name=agent -c user.email=agent@example.com commit -qm Change; echo "WARD-OUTCOME: done - $began $(date +%s%3N)" ${tail}`;

/** An event has its reason in two fields, so each span counts once. */
export const spansIn = (text: string) =>
  [...new Set(text.match(/\d{13} \d{13}/g))]
    .map((span) => span.split(' '))
    .map(([began, ended]) => ({ began: Number(began), ended: Number(ended) }))
    .toSorted((a, b) => a.began - b.began);
