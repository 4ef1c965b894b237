// One ACP agent's process: the official SDK's connection to it, and its updates followed into the log and record.
import { type AnyMessage, type ClientContext, client, methods, type SessionUpdate } from '@agentclientprotocol/sdk';
import type { Reply } from '../agent.ts';
import type { Peer } from '../peer.ts';
import { KEPT, Speech } from '../speech.ts';
import type { Run } from '../watch.ts';
import { answerPermission } from './permission.ts';

export class Session {
  readonly agent: ClientContext;
  readonly #run: Run;
  readonly #speech: Speech;
  /** The message that is arriving in chunks. */
  #message = '';

  constructor(peer: Peer, run: Run) {
    this.#run = run;
    this.#speech = new Speech(run.log.say);
    const { session } = methods.client;
    this.agent = client({ name: 'sluice' })
      .onRequest(session.requestPermission, ({ params }) =>
        answerPermission(params, run.folders.repo, run.sandbox.confines),
      )
      .onNotification(session.update, ({ params }) => this.#follow(params.update))
      .connect({
        writable: new WritableStream({ write: (message) => peer.send(message) }),
        // The SDK validates each message. A process that has died rejects every open request.
        readable: new ReadableStream({ pull: async (stream) => stream.enqueue((await peer.read()) as AnyMessage) }),
      }).agent;
  }

  /** Ends the round. */
  take(): Reply {
    this.#flush();
    return this.#speech.take();
  }

  #follow(update: SessionUpdate): void {
    const { watch } = this.#run;
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text') {
      this.#message += update.content.text;
      if (this.#message.length > KEPT) this.#flush();
    } else if (update.sessionUpdate === 'tool_call') {
      this.#flush();
      this.#speech.ran(update.title);
      // The protocol does not show model calls. Each tool call is followed by one.
      watch.turn();
    } else if (update.sessionUpdate === 'usage_update' && update.cost?.currency === 'USD') {
      watch.spent({ tokens: watch.record.tokens, costUsd: Math.max(0, update.cost.amount) });
    }
  }

  #flush(): void {
    this.#speech.said(this.#message);
    this.#message = '';
  }
}
