// What a job asks of a harness, and the one result that it gets back.
import type * as z from 'zod';
import type { Outcome } from '../../src/protocol/outcome.ts';
import type { Prices } from '../../src/protocol/prices.ts';
import type { Bound, HarnessRecord, Usage } from '../../src/protocol/result.ts';
import type { DirectorMode, HarnessName } from '../../src/protocol/vocabulary.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { Folders, Sandbox } from '../sandbox/sandbox.ts';
import type { RunnerSettings } from '../system/settings.ts';

export interface Limits {
  timeoutMs: number;
  silenceMs: number;
  turns: number;
  tokens: number;
  usd: number;
}

/** Whether the work in the workspace stands: it can be published whole, and `verify` passes in a fresh clone. */
export type WorkCheck = { ok: true } | { ok: false; problem: string };

export type TaskKind =
  | {
      kind: 'change';
      /** For the goal's objective, which is far shorter than the prompt. */
      issue: { key: string; title: string };
      verify: string | null;
      /** Commits what is left, under the agent's summary, and runs `verify`. The managed loop tells the agent of a problem. */
      check: (summary: string) => Promise<WorkCheck>;
    }
  | {
      kind: 'answer';
      schema: z.ZodType;
      /** False for triage, which reads strangers' text. A harness that cannot turn its tools off must refuse. */
      tools: boolean;
    };

export interface Task {
  harness: HarnessName;
  model: string | null;
  effort: string | null;
  mode: DirectorMode;
  /** Everything that the agent is told, the repository's own instructions included. */
  prompt: string;
  expects: TaskKind;
  limits: Limits;
  prices: Prices;
  /** `SLUICE_REPO` and the like. */
  env: Record<string, string>;
  /** The session of a native goal that began in these folders. It is resumed, never replaced. */
  resume: string | null;
}

export interface HarnessContext {
  sandbox: Sandbox;
  /** Null for a harness that Sluice gives no key. A run closes it. */
  gateway: Gateway | null;
  folders: Folders;
  settings: RunnerSettings;
  /** Cancels the agent. */
  signal: AbortSignal;
  log: {
    /** Progress for a person: what the agent says, and the tools that it runs. */
    say: (text: string) => void;
    /** One of the harness's own events, as it came. */
    raw: (line: string) => void;
  };
  /** Totals so far for this job. */
  onUsage: (usage: Usage) => void;
  /** Called before a native goal's first model call. From then on there is no fallback. */
  onGoal: (session: string) => void;
}

export type Ending =
  /** Null if the agent stopped without one. The caller checks a `done` for itself. */
  | { kind: 'outcome'; outcome: Outcome | null }
  /** Valid against the expected schema. */
  | { kind: 'answer'; answer: unknown }
  | { kind: 'bound'; bound: Bound }
  /** The harness died, or answered malformed. */
  | { kind: 'crashed'; reason: string }
  /** The provider failed. */
  | { kind: 'outage'; reason: string }
  /** No job can run on this harness for now: a usage limit, a lapsed login, a refused `native` mode. */
  | { kind: 'paused'; reason: string; until: number | null }
  | { kind: 'cancelled' };

export interface HarnessResult {
  ending: Ending;
  record: HarnessRecord;
}
