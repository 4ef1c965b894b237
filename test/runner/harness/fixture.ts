// A job's surroundings for one test: a user's home, a workspace, the scripted model and a real sandbox.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import type { Gateway } from '../../../runner/gateway/gateway.ts';
import type { TaskKind, Limits, Task, WorkCheck } from '../../../runner/harness/harness.ts';
import { probeHarness } from '../../../runner/harness/probe.ts';
import { gatewayFor, provision } from '../../../runner/harness/provision.ts';
import { runHarness } from '../../../runner/harness/run.ts';
import { openSandbox } from '../../../runner/sandbox/open.ts';
import type { SandboxProcess, Sandbox } from '../../../runner/sandbox/sandbox.ts';
import { RunnerSettings } from '../../../runner/system/settings.ts';
import type { Usage } from '../../../src/protocol/result.ts';
import type { DirectorMode, HarnessName } from '../../../src/protocol/vocabulary.ts';
import { type Script, startModel } from '../../support/model.ts';
import { vendorEnv } from '../../support/vendors.ts';

export const PROMPT = 'Write fixed.txt, as the marmalade issue asks.';
export const FIX =
  'echo fixed > fixed.txt && git add . && git -c user.name=A -c user.email=a@example.com commit -qm Fix';

const LIMITS: Limits = { timeoutMs: 60_000, silenceMs: 60_000, turns: 30, tokens: 100_000, usd: 10 };

export const outcome = (status: string, summary?: unknown) => ({
  kind: 'outcome',
  outcome: { status, ...(summary === undefined ? {} : { summary }) },
});

export function write(path: string, content: string | object) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o755 });
}

/** Gives this process an explicit environment until the test ends. */
export async function machine(script?: Script) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sluice-harness-')));
  const userHome = join(root, 'user');
  const model = await startModel(script);
  const env = vendorEnv(model, userHome);
  for (const name of new Set([...Object.keys(process.env), ...Object.keys(env)])) vi.stubEnv(name, env[name]);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await model.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  });
  const stateDir = join(root, 'state');
  const folders = { repo: join(stateDir, 'repo'), home: join(stateDir, 'home'), tmp: join(stateDir, 'tmp') };
  return { root, userHome, model, stateDir, folders };
}

export async function harnessJob(harness: HarnessName, script?: Script, runner: Partial<RunnerSettings> = {}) {
  const place = await machine(script);
  const { folders, stateDir } = place;
  const settings = RunnerSettings.parse(runner);
  execFileSync('git', ['init', '-q', folders.repo]);

  const seen = {
    said: [] as string[],
    raw: [] as string[],
    usage: [] as Usage[],
    goals: [] as string[],
    sent: [] as string[],
    commands: [] as (readonly string[])[],
    children: [] as SandboxProcess[],
  };
  const cancel = new AbortController();
  const check = async (): Promise<WorkCheck> =>
    existsSync(join(folders.repo, 'fixed.txt')) ? { ok: true } : { ok: false, problem: 'fixed.txt is missing' };
  const change: TaskKind = {
    kind: 'change',
    issue: { key: 'acme/api#7', title: 'Fix' },
    verify: 'make',
    check,
  };

  /** A fresh sandbox on the same folders, as each job has, with what goes into it noted. */
  async function inSandbox<T>(use: (sandbox: Sandbox, gateway: Gateway | null) => Promise<T>) {
    const gateway = await gatewayFor(harness);
    const needs = await provision(harness, settings, folders, gateway);
    const cleanupRecords = join(stateDir, 'cleanupRecords');
    const real = await openSandbox({
      settings,
      folders,
      needs,
      readable: [],
      stateDir,
      name: 'sluice-test',
      cleanupRecords,
    });
    const spawn: Sandbox['spawn'] = async (command, options) => {
      const child = await real.spawn(command, options);
      const pass = child.stdin.write.bind(child.stdin);
      child.stdin.write = (line: string) => seen.sent.push(line) > 0 && pass(line);
      seen.commands.push(command);
      seen.children.push(child);
      return child;
    };
    const sandbox = { ...real, spawn, close: () => real.close() };
    return use(sandbox, gateway).finally(sandbox.close);
  }

  const run = (task: Partial<Omit<Task, 'limits'>> & { limits?: Partial<Limits> } = {}) =>
    inSandbox((sandbox, gateway) =>
      runHarness(
        {
          harness,
          model: null,
          effort: null,
          mode: 'auto',
          prompt: PROMPT,
          expects: change,
          env: { SLUICE_ISSUE: '7' },
          prices: {},
          resume: null,
          ...task,
          limits: { ...LIMITS, ...task.limits },
        },
        {
          sandbox,
          gateway,
          folders,
          settings,
          signal: cancel.signal,
          log: {
            say: (text) => seen.said.push(text.slice(-1000)),
            raw: (line) => seen.raw.push(line.slice(0, 10_000)),
          },
          onUsage: (usage) => seen.usage.push(usage),
          onGoal: (session) => seen.goals.push(session),
        },
      ),
    );
  const probe = (mode: DirectorMode = 'auto') =>
    inSandbox((sandbox, gateway) => probeHarness(harness, mode, { sandbox, gateway, folders, settings }));

  return { ...place, settings, seen, cancel, change, run, probe };
}
