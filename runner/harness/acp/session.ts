// One ACP agent's process: the official SDK's connection to it, and its updates followed into the log and record.
import { type AnyMessage, type ClientContext, client, methods, type SessionUpdate } from '@agentclientprotocol/sdk';
import type { Reply } from '../agent.ts';
import type { JsonProcess } from '../json-process.ts';
import { KEPT, OutputCollector } from '../output.ts';
import type { Run } from '../limits.ts';
import { answerPermission } from './permission.ts';

export class Session {
  readonly agent: ClientContext;
  readonly #run: Run;
  readonly #output: OutputCollector;
  /** The message that is arriving in chunks. */
  #message = '';

  constructor(child: JsonProcess, run: Run) {
    this.#run = run;
    this.#output = new OutputCollector(run.log.say);
    const { session } = methods.client;
    this.agent = client({ name: 'sluice' })
      .onRequest(session.requestPermission, ({ params }) =>
        answerPermission(params, run.folders.repo, run.sandbox.confines),
      )
      .onNotification(session.update, ({ params }) => this.#follow(params.update))
      .connect({
        writable: new WritableStream({ write: (message) => child.send(message) }),
        // The SDK validates each message. A process that has died rejects every open request.
        readable: new ReadableStream({ pull: async (stream) => stream.enqueue((await child.read()) as AnyMessage) }),
      }).agent;
  }

  /** Ends the round. */
  take(): Reply {
    this.#flush();
    return this.#output.take();
  }

  #follow(update: SessionUpdate): void {
    const { enforcer } = this.#run;
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text') {
      this.#message += update.content.text;
      if (this.#message.length > KEPT) this.#flush();
    } else if (update.sessionUpdate === 'tool_call') {
      this.#flush();
      this.#output.ran(update.title);
      // The protocol does not show model calls. Each tool call is followed by one.
      enforcer.turn();
    } else if (update.sessionUpdate === 'usage_update' && update.cost?.currency === 'USD') {
      enforcer.spent({ tokens: enforcer.record.tokens, costUsd: Math.max(0, update.cost.amount) });
    }
  }

  #flush(): void {
    this.#output.said(this.#message);
    this.#message = '';
  }
}
