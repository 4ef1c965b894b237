import type { Agent } from 'node:http';
import WebSocket from 'ws';
import { SECOND } from '../../src/protocol/duration.ts';
import { NOTIFIER_PATH, type RunnerSignal } from '../../src/protocol/endpoints.ts';
import { type Connection, headersFor } from '../system/client.ts';
import { usesProxy } from '../system/proxy-variables.ts';

const PING_MS = 30 * SECOND;
const RETRY_MS = { first: 250, longest: 15 * SECOND };

export interface NotifierConnection {
  connected: () => boolean;
  close: () => void;
}

/** Stays connected until closed. A new connection gives both signals, since any may have been missed meanwhile. */
export function listen({ url, token }: Connection, onSignal: (signal: RunnerSignal) => void): NotifierConnection {
  let socket: WebSocket | undefined;
  let agent: Agent | undefined;
  let closed = false;
  let retry: NodeJS.Timeout | undefined;
  let pause = RETRY_MS.first;
  let answered = true;

  function open(): void {
    socket = new WebSocket(url.replace(/\/+$/, '') + NOTIFIER_PATH, {
      agent,
      headers: headersFor(token),
      handshakeTimeout: PING_MS,
      perMessageDeflate: false,
    })
      .on('open', () => {
        [pause, answered] = [RETRY_MS.first, true];
        onSignal('check');
        onSignal('work');
      })
      .on('pong', () => (answered = true))
      .on('message', (data: Buffer) => onSignal(data.toString() === 'check' ? 'check' : 'work'))
      .on('error', () => {})
      .on('close', () => {
        retry = setTimeout(open, pause);
        pause = Math.min(pause * 2, RETRY_MS.longest);
      });
  }
  async function openThroughProxy(): Promise<void> {
    agent = (await import('../system/outbound.ts')).agentFor(new URL(url));
    if (!closed) open();
  }
  if (usesProxy()) void openThroughProxy();
  else open();

  const connected = (): boolean => socket?.readyState === WebSocket.OPEN;
  // After a laptop's sleep the socket looks open and is not.
  const pinging = setInterval(() => {
    if (!connected()) return;
    if (answered) socket?.ping();
    else socket?.terminate();
    answered = false;
  }, PING_MS);

  return {
    connected,
    close() {
      closed = true;
      clearInterval(pinging);
      clearTimeout(retry);
      socket?.removeAllListeners('close').terminate();
    },
  };
}
