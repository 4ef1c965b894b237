// One Claude Code process: sends it messages, and follows its events into the job's log and record.
import { randomUUID } from 'node:crypto';
import { briefly, type JsonProcess } from '../json-process.ts';
import { OutputCollector } from '../output.ts';
import { Halt, type Run } from '../limits.ts';
import { type Assistant, Event, type Result, UsageReply } from './events.ts';
import { Spending } from './spending.ts';

/** The author of what Claude Code says by itself, with no model call. */
const SYNTHETIC = '<synthetic>';

const isDelta = (line: string): boolean => line.startsWith('{"type":"stream_event"');

export class Session {
  readonly output: OutputCollector;
  /** Set while a subscription's limit refuses requests. */
  limit: { until: number | null } | null = null;
  onGoalSet = (): void => {};
  readonly #child: JsonProcess;
  readonly #run: Run;
  /** Model replies since the last result, each of which comes as several events. */
  readonly #replies = new Set<string>();
  readonly #spending: Spending;
  #open: Promise<Result> | null = null;

  constructor(child: JsonProcess, run: Run) {
    this.#child = child;
    this.#run = run;
    this.output = new OutputCollector(run.log.say);
    this.#spending = new Spending(run.enforcer, run.task.resume !== null);
  }

  /** Undefined from a version that does not know the request. */
  async control(subtype: string, fields: object = {}): Promise<unknown> {
    const id = this.#request(subtype, fields);
    for (;;) {
      const event = await this.#run.enforcer.listen(this.#next());
      if (event?.type === 'control_response' && event.response.request_id === id) return event.response.response;
      if (event?.type === 'result') throw new StartFailure(event);
    }
  }

  async tell(content: string): Promise<Result> {
    this.#run.enforcer.signal.throwIfAborted();
    this.#child.send({ type: 'user', message: { role: 'user', content } });
    this.#open = this.#untilResult();
    const result = await this.#run.enforcer.listen(this.#open);
    this.#open = null;
    return result;
  }

  async close(): Promise<void> {
    if (this.#open) {
      // Only a result says what the work has cost, and an interrupt brings one.
      this.#request('interrupt');
      await briefly(this.#open.catch(() => null));
      this.#open = null;
    }
    await this.#child.close();
  }

  #request(subtype: string, fields: object = {}): string {
    const id = randomUUID();
    this.#child.send({ type: 'control_request', request_id: id, request: { subtype, ...fields } });
    return id;
  }

  async #untilResult(): Promise<Result> {
    for (;;) {
      const event = await this.#next();
      if (event?.type === 'result') return event;
    }
  }

  async #next(): Promise<Event | undefined> {
    const event = Event.safeParse(await this.#child.read(isDelta)).data;
    if (event) this.#follow(event);
    return event;
  }

  #follow(event: Event): void {
    switch (event.type) {
      case 'assistant':
        return this.#heardAssistant(event);
      case 'user':
        // Otherwise the cost of a goal would be unknown until its end, and lost in a crash.
        this.#request('get_usage', { skip_behaviors: true });
        return this.#heardFeedback(event.message.content[0]?.text ?? '');
      case 'stream_event':
        return this.#spending.add(event.event.usage.output_tokens);
      case 'result':
        this.#replies.clear();
        return this.#spending.settle(event.modelUsage, event.total_cost_usd);
      case 'control_response': {
        const usage = UsageReply.safeParse(event.response.response).data?.session;
        if (usage) this.#spending.raise(usage.model_usage, usage.total_cost_usd);
        return;
      }
      case 'rate_limit_event': {
        const { status, resetsAt } = event.rate_limit_info;
        this.limit = status === 'rejected' ? { until: resetsAt ? resetsAt * 1000 : null } : null;
        return;
      }
      case 'control_request': {
        const response = { subtype: 'error', request_id: event.request_id, error: 'Nobody is here to answer.' };
        this.#child.send({ type: 'control_response', response });
      }
    }
  }

  #heardAssistant({ message, parent_tool_use_id: parent }: Assistant): void {
    const { enforcer } = this.#run;
    const synthetic = message.model === SYNTHETIC;
    // Whatever the wording of a later version, once the model has spoken there is no going back.
    if (!synthetic || message.content[0]?.text.startsWith('Goal set:')) this.onGoalSet();
    if (synthetic) return;
    if (!this.#replies.has(message.id)) {
      this.#replies.add(message.id);
      this.#spending.add(message.usage.input_tokens + message.usage.cache_creation_input_tokens);
      if (!parent) {
        enforcer.turn();
        Object.assign(enforcer.record, { model: message.model, lastTurn: message.id });
      }
    }
    for (const { type, text, name, input } of message.content) {
      const subject = Object.values(input).find((value) => typeof value === 'string');
      if (type === 'tool_use') this.output.ran(`${name} ${subject ?? ''}`);
      else if (!parent) this.output.said(text);
    }
  }

  /** The evaluator's rejection reads `Stop hook feedback:\n[CONDITION]: REASON`, and starts a new round. */
  #heardFeedback(text: string): void {
    if (!text.startsWith('Stop hook feedback:')) return;
    const { record } = this.#run.enforcer;
    const reason = text.replace(record.objective ?? '', '').replace(/^[^]*?\]: /, '');
    record.evaluatorReasons.push(reason);
    this.#run.log.say(`The goal is not met yet: ${reason}`);
    this.output.take();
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
