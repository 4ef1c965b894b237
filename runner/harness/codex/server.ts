// Calls to `codex app-server`. Notifications that arrive meanwhile go to the listener, in order.
import type { JsonProcess } from '../json-process.ts';
import type { LimitEnforcer } from '../limits.ts';
import { Message, RunnerSignal } from './messages.ts';

const METHOD_NOT_FOUND = -32601;

/** Codex's error reply. They all have the same code, so only the message tells them apart. */
export class Refusal extends Error {}

const isDelta = (line: string): boolean => /^\{"method":"[\w/]+[dD]elta"/.test(line);

export class AppServer {
  readonly #child: JsonProcess;
  readonly #enforcer: LimitEnforcer;
  readonly #listener: (notification: RunnerSignal) => void;
  #lastId = 0;

  constructor(child: JsonProcess, enforcer: LimitEnforcer, listener: (notification: RunnerSignal) => void) {
    this.#child = child;
    this.#enforcer = enforcer;
    this.#listener = listener;
  }

  async call(method: string, params: object): Promise<unknown> {
    this.#enforcer.signal.throwIfAborted();
    const id = ++this.#lastId;
    this.#child.send({ id, method, params });
    for (;;) {
      const reply = await this.#next();
      if (reply?.id !== id || reply.method) continue;
      if (reply.error) throw new Refusal(reply.error.message);
      return reply.result;
    }
  }

  async until(condition: () => boolean): Promise<void> {
    while (!condition()) await this.#next();
  }

  async #next(): Promise<Message | undefined> {
    const raw = await this.#enforcer.listen(this.#child.read(isDelta));
    const message = Message.safeParse(raw).data;
    if (message?.method && message.id !== undefined) {
      // Codex would wait for ever for an approval or an answer.
      this.#child.send({ id: message.id, error: { code: METHOD_NOT_FOUND, message: 'Nobody is here to answer.' } });
    }
    const notification = RunnerSignal.safeParse(raw).data;
    if (notification) this.#listener(notification);
    return message;
  }
}
