// Processes that outlive the one that started them: naming them safely, and ending them with all their descendants.

import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execaSync } from 'execa';
import * as z from 'zod';

/** One process and no other: a pid alone may be given out again, or belong to an earlier boot. */
export const Identity = z.object({ pid: z.int().positive(), started: z.string() });
export type Identity = z.infer<typeof Identity>;

export interface Row extends Identity {
  parent: number;
  group: number;
}

/** How long a process has between SIGTERM and SIGKILL. */
export const GRACE_MS = 5000;
const POLL_MS = 20;

/** Undefined when the process has ended, even if its parent has not collected it yet. */
export function identify(pid: number): Identity | undefined {
  const [row] = living(pid);
  return row && { pid, started: row.started };
}

export function isAlive(identity: Identity): boolean {
  return identify(identity.pid)?.started === identity.started;
}

/** Ends a process, its descendants and the groups that they lead: SIGTERM, then SIGKILL. */
export async function endTree(root: Identity, graceMs: number = GRACE_MS): Promise<void> {
  let tree = familyOf([root]);
  signalAll(tree, 'SIGTERM');
  const killAt = performance.now() + graceMs;
  // A process that is stuck in the kernel outlasts even SIGKILL, so the wait has a bound.
  while (tree.length > 0 && performance.now() < killAt + GRACE_MS) {
    await sleep(POLL_MS);
    tree = familyOf(tree);
    if (performance.now() >= killAt) signalAll(tree, 'SIGKILL');
  }
}

/** Those of `known` that still live, with their descendants and the groups that any of them lead. Parents come first. */
export function familyOf(known: Identity[]): Row[] {
  const rows = living();
  const starts = new Map(known.map(({ pid, started }) => [pid, started]));
  const members = new Set(rows.filter(({ pid, started }) => starts.get(pid) === started));
  const [children, groups] = [Map.groupBy(rows, ({ parent }) => parent), Map.groupBy(rows, ({ group }) => group)];
  // Iterating over a set also visits what is added on the way.
  for (const { pid } of members) {
    for (const row of [...(children.get(pid) ?? []), ...(groups.get(pid) ?? [])]) members.add(row);
  }
  return [...members];
}

export function signalAll(tree: Identity[], signal: NodeJS.Signals): void {
  for (const { pid } of tree) {
    try {
      process.kill(pid, signal);
    } catch {
      // It ended in the meantime.
    }
  }
}

function living(pid?: number): Row[] {
  return process.platform === 'linux' ? fromProc(pid) : fromPs(pid);
}

function fromProc(only?: number): Row[] {
  const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  const pids = only === undefined ? readdirSync('/proc').map(Number).filter(Number.isInteger) : [only];
  return pids.flatMap((pid) => {
    let stat: string;
    try {
      stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    } catch {
      return [];
    }
    // The program's name comes first, and may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [state, parent, group] = fields;
    if (state === 'Z' || state === 'X') return [];
    return [{ pid, parent: Number(parent), group: Number(group), started: `${boot}/${fields[19]}` }];
  });
}

function fromPs(only?: number): Row[] {
  const { stdout: table } = execaSync('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid=,state=,lstart='], {
    env: { LC_ALL: 'C', TZ: 'UTC' },
  });
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(.+?) *$/gm)]
    .map(([, pid, parent, group, started = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started,
    }))
    .filter((row) => only === undefined || row.pid === only);
}
