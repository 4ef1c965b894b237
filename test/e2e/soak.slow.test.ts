import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { readJson } from '../../runner/system/files.ts';
import { filesOf, readJournal } from '../../runner/job/journal.ts';
import { isAlive } from '../../runner/system/processes.ts';
import { Lease } from '../../src/protocol/job.ts';
import { seeded } from '../simulation/random.ts';
import { fixes } from '../support/agents.ts';
import { startGitea } from '../support/gitea.ts';
import { processesOf, residentMb, startFleet } from './fleet.ts';
import { backlog, outcomesOn, scene } from './scene.ts';

// `npm run test:long` sets the full size.
const KILLS = Number(process.env.SOAK_KILLS ?? 16);
const ISSUES = 2 * KILLS;

/** The forge behind a wire that can be cut. */
async function wireTo(origin: string) {
  const sockets = new Set<Socket>();
  const wire = { up: true, origin: '', cut: () => ((wire.up = false), sockets.forEach((socket) => socket.destroy())) };
  const server = createServer((near) => {
    if (!wire.up) return near.destroy();
    const far = connect(Number(new URL(origin).port), '127.0.0.1');
    sockets.add(near);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const)
      from
        .on('error', () => {})
        .on('close', () => (sockets.delete(near), to.destroySoon()))
        .pipe(to);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => (wire.cut(), void server.close()));
  return Object.assign(wire, { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
}

test(
  `through ${KILLS} kills and a forge outage, nothing is lost, doubled or left running`,
  { timeout: 25 * 60_000 },
  async () => {
    const random = seeded(Number(process.env.SOAK_SEED ?? 1));
    const forge = await startGitea();
    onTestFinished(() => forge.stop());
    const repo = await backlog(forge, ISSUES);
    const wire = await wireTo(forge.origin);

    const working = new Set<number>();
    const doubled: number[] = [];
    const { user, agents } = await scene(forge, async (call) => {
      if (working.has(call.issue)) doubled.push(call.issue);
      working.add(call.issue);
      void call.gone.then(() => working.delete(call.issue));
      await sleep(500 + random.below(1500));
      return fixes(call);
    });
    user.configure(
      `[scopes.core]\nrepos = ["${wire.origin}/${repo.fullName}"]\nevery = "30s"\nharness = "command"\nmax_parallel = 4\nmax_open_prs = 500\n`,
    );
    const fleet = await startFleet(user);
    const runners = [];
    for (const name of ['steady', 'a', 'b', 'c'])
      runners.push(await fleet.addRunner(name, ['--slots', '1', ...agents.runnerFlags]));
    const [steady, ...mortal] = runners;

    const kills = { server: 0, runner: 0, job: 0 };
    const memory: number[] = [];
    for (let done = 0; done < KILLS; done = kills.server + kills.runner + kills.job) {
      // The kills are spread over the backlog, however fast the machine is.
      await expect
        .poll(() => agents.calls.length, { timeout: 5 * 60_000 })
        .toBeGreaterThan((done * ISSUES * 0.9) / KILLS);
      await sleep(random.below(400));
      memory.push(residentMb(steady!.process.pid));
      if (done === KILLS / 2) {
        wire.cut();
        await sleep(20_000);
        wire.up = true;
      }
      // A third crash would park its issue, as it should.
      const jobs = user
        .inRunners('jobs')
        .flatMap(
          (job) =>
            attempt(() => ({ ...readJournal(job)!.process, ...readJson(filesOf(job).lease, Lease)!.spec })) ?? [],
        )
        .filter((job) => isAlive(job) && job.attempt < 3);
      const victim = random.pick(['server', 'runner', 'runner', ...(jobs.length > 0 ? ['job', 'job'] : [])] as const);
      if (victim === 'job') attempt(() => process.kill(random.pick(jobs).pid, 'SIGKILL'));
      else await (victim === 'server' ? fleet.server : random.pick(mortal)).restart();
      kills[victim]++;
    }

    await expect
      .poll(fleet.scope, { timeout: 10 * 60_000, interval: 1000 })
      .toMatchObject({ busy: false, states: { done: ISSUES } });
    const pulls = await repo.pulls();
    expect(new Set(pulls.map(({ body }) => body.split('\n')[0])).size).toBe(ISSUES);
    expect(pulls).toHaveLength(ISSUES);
    for (let number = 1; number <= ISSUES; number++) {
      expect(await outcomesOn(repo, number)).toEqual(['WARD-OUTCOME: done - Fixed it.']);
      expect(await repo.comments(number)).toHaveLength(2);
    }
    expect(doubled).toEqual([]);
    // An agent runs again only if its own process was killed.
    expect(agents.calls.length).toBeLessThanOrEqual(ISSUES + kills.job);

    const peak = (samples: number[]) => Math.round(Math.max(...samples));
    const [early, late] = [peak(memory.slice(0, KILLS / 2)), peak(memory.slice(KILLS / 2))];
    console.log({ kills, agents: agents.calls.length, steadyRunnerMb: { early, late } });
    expect(late).toBeLessThan(early * 1.25);

    for (const member of [...runners, fleet.server]) await member.process.signal('SIGINT');
    await expect.poll(() => processesOf(user)).toEqual([]);
    expect([...user.inRunners('jobs'), ...user.inRunners('workspaces')]).toEqual([]);
  },
);

/** A job may end between being listed and being touched. */
function attempt<Value>(act: () => Value) {
  try {
    return act();
  } catch {
    return null;
  }
}
