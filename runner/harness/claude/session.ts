// One Claude Code process: sends it messages, and follows its events into the job's log and record.
import type { Usage } from '../../../src/protocol/result.ts';
import { briefly, type Peer } from '../peer.ts';
import { Speech } from '../speech.ts';
import { Halt, type Run } from '../watch.ts';
import { type Assistant, Event, type Result } from './events.ts';

/** The author of what Claude Code says by itself, with no model call. */
const SYNTHETIC = '<synthetic>';

const isDelta = (line: string): boolean => line.startsWith('{"type":"stream_event"');

export class Session {
  readonly speech: Speech;
  /** Set while a subscription's limit refuses requests. */
  limit: { until: number | null } | null = null;
  onGoalSet = (): void => {};
  readonly #peer: Peer;
  readonly #run: Run;
  /** Model replies since the last result, each of which comes as several events. */
  readonly #replies = new Set<string>();
  /** What the session had spent before this job. A resumed one tells it in its first result. */
  #before: { tokens: number; usd: number } | null;
  #open: Promise<Result> | null = null;

  constructor(peer: Peer, run: Run) {
    this.#peer = peer;
    this.#run = run;
    this.speech = new Speech(run.log.say);
    this.#before = run.task.resume ? null : { tokens: 0, usd: 0 };
  }

  /** Undefined from a version that does not know the request. */
  async control(subtype: string, fields: object = {}): Promise<unknown> {
    this.#peer.send({ type: 'control_request', request_id: subtype, request: { subtype, ...fields } });
    for (;;) {
      const event = await this.#run.watch.listen(this.#next());
      if (event?.type === 'control_response' && event.response.request_id === subtype) return event.response.response;
      if (event?.type === 'result') throw new StartFailure(event);
    }
  }

  async tell(content: string): Promise<Result> {
    this.#run.watch.signal.throwIfAborted();
    this.#peer.send({ type: 'user', message: { role: 'user', content } });
    this.#open = this.#untilResult();
    const result = await this.#run.watch.listen(this.#open);
    this.#open = null;
    return result;
  }

  async close(): Promise<void> {
    if (this.#open) {
      // Only a result says what the work has cost, and an interrupt brings one.
      this.#peer.send({ type: 'control_request', request_id: 'interrupt', request: { subtype: 'interrupt' } });
      await briefly(this.#open.catch(() => null));
      this.#open = null;
    }
    await this.#peer.close();
  }

  async #untilResult(): Promise<Result> {
    for (;;) {
      const event = await this.#next();
      if (event?.type === 'result') return event;
    }
  }

  async #next(): Promise<Event | undefined> {
    const event = Event.safeParse(await this.#peer.read(isDelta)).data;
    if (event) this.#follow(event);
    return event;
  }

  #follow(event: Event): void {
    if (event.type === 'assistant') this.#heardAssistant(event);
    else if (event.type === 'user') this.#heardFeedback(event.message.content[0]?.text ?? '');
    else if (event.type === 'stream_event') this.#add(event.event.usage.output_tokens);
    else if (event.type === 'result') this.#run.watch.spent(this.#totals(event));
    else if (event.type === 'rate_limit_event') {
      const { status, resetsAt } = event.rate_limit_info;
      this.limit = status === 'rejected' ? { until: resetsAt ? resetsAt * 1000 : null } : null;
    } else if (event.type === 'control_request') {
      const response = { subtype: 'error', request_id: event.request_id, error: 'Nobody is here to answer.' };
      this.#peer.send({ type: 'control_response', response });
    }
  }

  #heardAssistant({ message, parent_tool_use_id: parent }: Assistant): void {
    const { watch } = this.#run;
    if (message.model === SYNTHETIC) {
      if (message.content[0]?.text.startsWith('Goal set:')) this.onGoalSet();
      return;
    }
    if (!this.#replies.has(message.id)) {
      this.#replies.add(message.id);
      this.#add(message.usage.input_tokens + message.usage.cache_creation_input_tokens);
      if (!parent) {
        watch.turn();
        Object.assign(watch.record, { model: message.model, lastTurn: message.id });
      }
    }
    for (const { type, text, name, input } of message.content) {
      const subject = Object.values(input).find((value) => typeof value === 'string');
      if (type === 'tool_use') this.speech.ran(`${name} ${subject ?? ''}`);
      else if (!parent) this.speech.said(text);
    }
  }

  /** The evaluator's rejection reads `Stop hook feedback:\n[CONDITION]: REASON`, and starts a new round. */
  #heardFeedback(text: string): void {
    if (!text.startsWith('Stop hook feedback:')) return;
    const { record } = this.#run.watch;
    const reason = text.replace(record.objective ?? '', '').replace(/^[^]*?\]: /, '');
    record.evaluatorReasons.push(reason);
    this.#run.log.say(`The goal is not met yet: ${reason}`);
    this.speech.take();
  }

  /** A running count, until the next result corrects it. */
  #add(tokens: number): void {
    const { watch } = this.#run;
    watch.spent({ tokens: watch.record.tokens + tokens, costUsd: watch.record.costUsd });
  }

  #totals({ modelUsage, total_cost_usd: usd }: Result): Usage {
    const tokens = Object.values(modelUsage).reduce(
      (sum, model) => sum + model.inputTokens + model.cacheCreationInputTokens + model.outputTokens,
      0,
    );
    this.#replies.clear();
    this.#before ??= { tokens, usd };
    // A result that reports a crash has zeros for its totals.
    const { record } = this.#run.watch;
    return {
      tokens: Math.max(record.tokens, tokens - this.#before.tokens),
      costUsd: Math.max(record.costUsd ?? 0, usd - this.#before.usd),
    };
  }
}

/** Claude Code gave up before it was told anything. */
export class StartFailure extends Halt {
  readonly why: string;

  constructor({ errors, result }: Result) {
    const why = errors.join('; ') || result;
    super({ kind: 'crashed', reason: `claude could not start: ${why}` });
    this.why = why;
  }
}
