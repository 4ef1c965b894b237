// The simulated platform with a config applied, for tests that tell one story.
import { sign } from '@octokit/webhooks-methods';
import { expect, onTestFinished, vi } from 'vitest';
import { MINUTE } from '../../src/protocol/duration.ts';
import { connect } from '../../runner/system/client.ts';
import { ORIGIN, OWNER, type Repo } from './forge.ts';
import { ADMIN_TOKEN, Platform, WEBHOOK_SECRET } from './platform.ts';
import { seeded } from './random.ts';
import { Runner } from './runner.ts';

export class Rig extends Platform {
  readonly runners: Runner[] = [];
  /** While true, a call returns once the Worker has answered and the test takes the steps itself. */
  manual = false;
  settings = {};
  readonly admin = this.client(ADMIN_TOKEN);

  /** Like `fetch`, and then lets everything that it set in motion run out. */
  async request(path: string, init: RequestInit) {
    const response = this.fetch(path, init);
    if (!this.manual) await this.drain();
    return response;
  }

  client(token: string) {
    return connect({ url: 'https://sluice.test', token }, (url, init) => this.request(url.pathname + url.search, init));
  }

  configure(settings: object = {}, more: { run?: object; config?: object } = {}) {
    this.settings = settings;
    const repos = this.repos.map(({ name }) => `${ORIGIN}/${OWNER}/${name}`);
    return this.admin('applyConfig', {
      config: { scopes: { core: { repos, ...settings } }, ...more.config },
      run: more.run,
    });
  }

  async addRunner(info: Partial<Runner['info']> = {}) {
    const { token } = await this.admin('createToken', { name: `runner-${this.runners.length + 1}` });
    const runner = new Runner(this.client(token), ({ repo }) => this.repos.find(({ id }) => id === repo.forgeId)!);
    Object.assign(runner.info, info);
    this.runners.push(runner);
    return runner;
  }

  async webhook(repo: Repo, number: number) {
    const body = JSON.stringify({
      repository: { id: repo.id, html_url: `${ORIGIN}/${OWNER}/${repo.name}` },
      issue: { number, pull_request: repo.pulls.has(number) ? {} : null },
    });
    const signature = await sign(WEBHOOK_SECRET, body);
    return this.request('/webhooks/forgejo', {
      method: 'POST',
      body,
      headers: { 'x-gitea-event': 'issues', 'x-gitea-signature': signature.slice('sha256='.length) },
    });
  }

  /** Lets the runners do all that they can without time passing. */
  async work(runners = this.runners) {
    for (let rounds = 0, progress = true; progress; rounds++) {
      if (rounds > 500) throw new Error('The runners never run out of work');
      const { signals } = this.used;
      progress = false;
      for (const runner of runners) progress = (await runner.work()) || progress;
      progress ||= this.used.signals > signals;
    }
  }

  /** A cron tick each minute, with the runners at work. */
  async pass(minutes: number, runners = this.runners) {
    for (let minute = 0; minute < minutes; minute++) {
      this.now += MINUTE;
      this.tick();
      await this.drain();
      await this.work(runners);
    }
  }

  /** Notices what has changed on the forge, and works on it. */
  async refresh() {
    this.now += 2000;
    await this.admin('kick', { name: 'core' });
    await this.work();
  }

  async costOf(work: () => Promise<unknown>) {
    const before = { ...this.used };
    await work();
    return Object.fromEntries(Object.entries(this.used).map(([key, total]) => [key, total - before[key]]));
  }

  async issue(number: number, repo = this.repos[0]!) {
    return (await this.admin('story', { issue: `${OWNER}/${repo.name}#${number}` })).issue;
  }

  async scope() {
    return (await this.admin('status', {})).scopes[0]!;
  }
}

/** Collects what the Worker logs as an error, apart from faults that a test injected. */
export function watchLog() {
  const errors: string[] = [];
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  vi.spyOn(console, 'error').mockImplementation((line: string) => line.includes('Injected') || errors.push(line));
  return errors;
}

/** One repository with `issues` headless issues, and one runner. The test fails if the Worker errs or passes a limit. */
export async function newRig(issues: number, settings: object | null = {}) {
  await Platform.emptyLedger();
  const errors = watchLog();
  const rig = new Rig(seeded(1));
  onTestFinished(() => expect([...errors, ...rig.violations]).toEqual([]));
  const repo = rig.addRepo();
  for (let n = 0; n < issues; n++) repo.open();
  if (settings) await rig.configure(settings);
  const runner = await rig.addRunner();
  const ran = () => rig.runners.flatMap(({ started }) => started.map(({ spec }) => `${spec.issue}:${spec.stage}`));
  const said = (number: number) => repo.issue(number).thread.map(({ body }) => body.split('\n')[0]);
  return { rig, repo, runner, ran, said };
}
