// Calls to `codex app-server`. Notifications that arrive meanwhile go to the listener, in order.
import type { Peer } from '../peer.ts';
import type { Watch } from '../watch.ts';
import { Message, Notification } from './messages.ts';

const METHOD_NOT_FOUND = -32601;

/** Codex's error reply. They all have the same code, so only the message tells them apart. */
export class Refusal extends Error {}

const isDelta = (line: string): boolean => /^\{"method":"[\w/]+[dD]elta"/.test(line);

export class AppServer {
  readonly #peer: Peer;
  readonly #watch: Watch;
  readonly #listener: (notification: Notification) => void;
  #lastId = 0;

  constructor(peer: Peer, watch: Watch, listener: (notification: Notification) => void) {
    this.#peer = peer;
    this.#watch = watch;
    this.#listener = listener;
  }

  async call(method: string, params: object): Promise<unknown> {
    this.#watch.signal.throwIfAborted();
    const id = ++this.#lastId;
    this.#peer.send({ id, method, params });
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
    const raw = await this.#watch.listen(this.#peer.read(isDelta));
    const message = Message.safeParse(raw).data;
    if (message?.method && message.id !== undefined) {
      // Codex would wait for ever for an approval or an answer.
      this.#peer.send({ id: message.id, error: { code: METHOD_NOT_FOUND, message: 'Nobody is here to answer.' } });
    }
    const notification = Notification.safeParse(raw).data;
    if (notification) this.#listener(notification);
    return message;
  }
}
