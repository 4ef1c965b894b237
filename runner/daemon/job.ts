// A lease that this runner holds, from its claim or adoption until the Worker has its result.
import { existsSync, mkdirSync } from 'node:fs';
import type { Request } from '../../src/protocol/endpoints.ts';
import type { StartPermit, Lease } from '../../src/protocol/job.ts';
import { outcomeOf } from '../../src/protocol/outcome.ts';
import { isFinished, JobResult } from '../../src/protocol/result.ts';
import { messageOf, sameName } from '../../src/protocol/text.ts';
import { writesCode } from '../../src/protocol/vocabulary.ts';
import { checkWorkspaceOf } from '../workspace/folders.ts';
import { waitingForRoom } from '../system/disk.ts';
import { readJson, writeJson } from '../system/files.ts';
import { type JournalEntry, filesOf, JobOutput, readJournal } from '../job/journal.ts';
import { answered, crashed, CANCELLED, lost, noted, unavailable } from '../job/results.ts';
import { redact } from '../system/redact.ts';
import { sandboxSecrets } from '../job/secrets.ts';
import { removeFolder } from '../workspace/remove.ts';
import { JobProcess } from './job-process.ts';
import { type Context, isVoid, retryOutages } from './context.ts';
import { StalenessCheck } from './staleness.ts';
import { readChunk } from './log-tail.ts';
import { publish, publishKept } from './publish.ts';
import type { Publisher } from './push.ts';
import { Access } from './remote.ts';
import { BaseRewritten } from './source.ts';

export interface JobEvents {
  prepared: () => void;
  /** The agent has ended. `released` settles once the Worker knows that its slot is free. */
  agentEnded: (released: Promise<unknown>) => void;
  paused: (pause: NonNullable<JobOutput['pause']>) => void;
}

type JobHeartbeat = Request<'heartbeat'>['jobs'][number];

export class Job {
  readonly lease: Lease;
  /** `starting` while the Worker is asked for a slot. `dropped` if it will never start. */
  phase: 'preparing' | 'prepared' | 'starting' | 'running' | 'finishing' | 'dropped' = 'preparing';
  /** The Worker last refused it a slot. */
  refused = false;
  /** Set once it is prepared. */
  staleness: StalenessCheck | null = null;

  readonly #context: Context;
  readonly #events: JobEvents;
  readonly #folder: string;
  readonly #access: Access;
  readonly #process: JobProcess;
  readonly #cancelled = new AbortController();
  readonly #permitted = Promise.withResolvers<boolean>();
  readonly #claimedAt = Date.now();
  #logOffset = 0;

  constructor(context: Context, lease: Lease, events: JobEvents) {
    this.lease = lease;
    this.#context = context;
    this.#events = events;
    this.#folder = context.store.path('jobs', lease.token);
    this.#access = new Access(context, lease);
    this.#process = new JobProcess(context, lease, this.#access);
  }

  get unstarted(): boolean {
    return this.phase === 'preparing' || this.phase === 'prepared' || this.phase === 'starting';
  }

  /** Sees a new lease through. */
  async run(): Promise<void> {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeJson(filesOf(this.#folder).lease, this.lease);
    await this.#runAndReport(() => this.#execute());
  }

  /** Takes over from a runner that has gone. A job that never started is dropped, and the Worker offers it again. */
  async adopt(): Promise<void> {
    const entry = readJournal(this.#folder);
    const begun = entry?.started || entry?.product || existsSync(filesOf(this.#folder).result);
    this.phase = !begun ? 'dropped' : entry?.phase === 'running' ? 'running' : 'finishing';
    if (!begun) this.#process.stop();
    await this.#runAndReport(async () => (begun ? this.#watch(lost()) : null));
  }

  begin(permit: StartPermit): void {
    this.phase = 'running';
    // Reading the secrets remembers them. If a login is renewed meanwhile, commits are still searched for the old one.
    sandboxSecrets(this.#context.settings);
    this.#process.begin(permit);
    this.#permitted.resolve(true);
  }

  /** Ends it soon. Once started it still saves its commits and reports; before that it just goes back. */
  cancel(): void {
    if (this.unstarted) this.phase = 'dropped';
    this.#cancelled.abort();
    this.#permitted.resolve(false);
    this.#process.stop();
  }

  /** What to tell the Worker, and what to call once it has been told. */
  heartbeat(withLog: boolean): { heartbeat: JobHeartbeat; sent: () => void } {
    const { job, token } = this.lease;
    const entry = this.unstarted ? null : readJournal(this.#folder);
    const chunk = withLog ? readChunk(filesOf(this.#folder).output, this.#logOffset, this.#secrets, false) : undefined;
    return {
      heartbeat: { job, token, usage: entry?.usage, goal: entry?.goal, log: chunk },
      sent: () => (this.#logOffset = chunk?.end ?? this.#logOffset),
    };
  }

  get #secrets(): string[] {
    return [...this.#context.withheld, ...this.#access.tokens];
  }

  get #publisher(): Publisher {
    const context = this.#context;
    const secrets = [...this.#secrets, ...sandboxSecrets(context.settings)];
    const signal = AbortSignal.any([this.#cancelled.signal, context.leaving]);
    return { context, lease: this.lease, access: this.#access, secrets, signal, idle: () => this.#process.close() };
  }

  /** Null if it never started and has nothing to report. */
  async #execute(): Promise<JobOutput | null> {
    const { store, owners } = this.#context;
    const { spec } = this.lease;
    const [owner = ''] = spec.repo.name.split('/');
    if (owners.length > 0 && !owners.some((each) => sameName(each, owner)))
      return JobOutput.parse({ result: unavailable('runner', `This runner does not trust ${owner}.`) });
    const { kept, resume } = spec;
    if (spec.kind === 'publish' && kept) return this.#withoutAgent(() => publishKept(this.#publisher, kept));
    if (resume && !existsSync(store.workspaceOf(this.lease)))
      return this.#blocked(
        `interrupted: the workspace of its ${resume.harness} goal ${resume.session} is gone. Only retry --fresh starts over`,
      );
    try {
      await this.#process.launch();
    } catch (error) {
      if (isVoid(error)) return null;
      if (error instanceof BaseRewritten) return this.#blocked(error.message);
      return JobOutput.parse({ result: { ...unavailable('git', messageOf(error)), goal: spec.resume } });
    }
    return this.#watch(crashed("The job's process died."));
  }

  /** `ifDead` is the result if the process ends with its agent started and no output. */
  async #watch(ifDead: JobResult): Promise<JobOutput | null> {
    let last: JournalEntry | undefined;
    for await (const entry of this.#process.entries()) {
      last = entry;
      if (entry.phase === 'prepared') this.#becomePrepared();
      if (entry.product?.pause) this.#events.paused(entry.product.pause);
      if (entry.phase === 'finishing' || entry.product) void this.#freeSlot(entry);
      if (entry.product) return this.phase === 'dropped' ? null : entry.product;
    }
    // The slot is given up only when nothing of the job is left running.
    await this.#process.close();
    if (this.phase === 'dropped') return null;
    const { spec } = this.lease;
    const result = last?.started ? ifDead : unavailable('runner', "The job's process died before its agent started.");
    // What it spent since the last heartbeat counts against the budgets too.
    await this.#freeSlot(last ?? null);
    const unsaved = (last?.started ?? false) && writesCode(spec.stage);
    return JobOutput.parse({
      result: { ...(this.#cancelled.signal.aborted ? CANCELLED : result), goal: last?.goal ?? spec.resume },
      unsaved,
    });
  }

  /** It waits for its start like any job, since only a job that has started may answer. */
  async #withoutAgent(answer: () => JobResult | Promise<JobResult>): Promise<JobOutput | null> {
    this.#becomePrepared();
    if (!(await this.#permitted.promise)) return null;
    await this.#freeSlot(null);
    return JobOutput.parse({ result: { ...(await answer()), goal: this.lease.spec.resume } });
  }

  #blocked(summary: string): Promise<JobOutput | null> {
    this.#process.detach();
    return this.#withoutAgent(() => answered({ checkedOut: null, outcome: outcomeOf('blocked', summary) }));
  }

  #becomePrepared(): void {
    if (this.phase !== 'preparing') return;
    this.phase = 'prepared';
    this.staleness = new StalenessCheck(() => this.#process.isStale(), Date.now() - this.#claimedAt);
    this.#events.prepared();
  }

  #freeSlot(entry: JournalEntry | null): Promise<unknown> {
    if (this.phase !== 'running') return Promise.resolve();
    this.phase = 'finishing';
    const { job, token } = this.lease;
    const usage = entry?.usage ?? { tokens: 0, costUsd: null };
    // If this call is lost, the result frees the slot instead.
    const released = Promise.allSettled([this.#context.client('finish', { job, token, usage })]);
    this.#events.agentEnded(released);
    return released;
  }

  async #runAndReport(execute: () => Promise<JobOutput | null>): Promise<void> {
    const { client, store, leaving, say } = this.#context;
    const { job, token, spec } = this.lease;
    const files = filesOf(this.#folder);
    let output: JobOutput | null = null;
    try {
      output = readJson(files.result, JobOutput) ?? (await execute());
      if (output) {
        this.phase = 'finishing';
        if (output.delivery) {
          const { result, unsaved } = await publish(this.#publisher, output.result, output.delivery);
          output = { ...output, result, unsaved: unsaved || output.unsaved, delivery: null };
        }
        await waitingForRoom(this.#folder, () => writeJson(files.result, output));
        // A retry resumes in this very workspace, so nothing may be left running there.
        if (output.result.goal) await this.#process.close();
        const result = redacted(this.#withSalvageNote(output), this.#publisher.secrets);
        await retryOutages(
          () =>
            client('report', {
              job,
              token,
              result,
              log: readChunk(files.output, this.#logOffset, this.#secrets, true),
            }),
          leaving,
        );
        if (result.change?.fate === 'pushed') await store.mirror(spec.repo).release(result.change.head);
      }
    } catch (error) {
      if (leaving.aborted) return this.#process.detach();
      if (!isVoid(error)) throw error;
      say(`Job ${job} (${spec.key ?? 'triage'}) was taken over. Its commits stay in the mirror.`);
    }
    await this.#cleanUp(output);
  }

  #withSalvageNote({ result, unsaved }: JobOutput): JobResult {
    const { store } = this.#context;
    const place = isResumable(result) ? store.cloneOf(this.lease) : store.salvagePathOf(this.lease);
    return unsaved ? noted(result, `Its workspace is kept in ${place}`) : result;
  }

  async #cleanUp(output: JobOutput | null): Promise<void> {
    const { client, store, say } = this.#context;
    const { job, token, spec } = this.lease;
    await this.#process.close();
    // Given back only now, since the next lease of a resumed job uses the same workspace.
    if (!output) await client('giveBack', { job, token }).catch(() => {});

    if (output?.unsaved) store.markUnsaved(this.lease);
    else if (output && isFinished(output.result)) store.markSaved(this.lease);
    await store.keepLeftovers(this.lease);
    await removeFolder(checkWorkspaceOf(store.workspaceOf(this.lease)));
    if (!(output ? isResumable(output.result) : spec.resume)) {
      const salvaged = await store.removeWorkspace(store.workspaceOf(this.lease));
      if (salvaged) say(`The unpublished work of ${spec.key} is kept in ${salvaged}`);
    }
    await store.keepLogs(this.lease);
    await removeFolder(this.#folder);
  }
}

/** Its workspace stays, for a later job to go on in. */
function isResumable(result: JobResult): boolean {
  // A `publish` job has no outcome of its own, and checks nothing out.
  const isDone = isFinished(result) || (result.kind === 'answered' && result.checkedOut === null);
  return result.goal !== null && !(isDone && result.change?.fate === 'pushed');
}

/** An agent's words end up in comments, so no known secret may be among them. */
function redacted(result: JobResult, secrets: string[]): JobResult {
  const json = JSON.stringify(result, (_, value: unknown) =>
    typeof value === 'string' ? redact(value, secrets) : value,
  );
  return JobResult.parse(JSON.parse(json));
}
