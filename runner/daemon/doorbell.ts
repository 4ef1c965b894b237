import ReconnectingSocket from 'partysocket/ws';
import { SECOND } from '../../src/protocol/duration.ts';
import { DOORBELL_PATH, type Ring } from '../../src/protocol/endpoints.ts';
import { type Connection, headersFor } from '../client.ts';

const PING_MS = 30 * SECOND;

export interface Doorbell {
  connected: () => boolean;
  close: () => void;
}

/** Each new connection counts as both rings, since any may have been missed. */
export function listen({ url, token }: Connection, onRing: (ring: Ring) => void): Doorbell {
  class Authorized extends WebSocket {
    constructor(address: string) {
      super(address, { headers: headersFor(token) });
    }
  }
  const address = url.replace(/^http/, 'ws').replace(/\/+$/, '') + DOORBELL_PATH;
  const socket = new ReconnectingSocket(address, [], {
    WebSocket: Authorized,
    minReconnectionDelay: 500,
    maxEnqueuedMessages: 0,
  });
  let answered = true;

  socket.addEventListener('open', () => {
    answered = true;
    onRing('check');
    onRing('work');
  });
  socket.addEventListener('message', ({ data }) => {
    answered = true;
    if (data === 'work' || data === 'check') onRing(data as Ring);
  });
  const connected = (): boolean => socket.readyState === WebSocket.OPEN;
  // After a laptop's sleep the socket looks open and is not.
  const pinging = setInterval(() => {
    if (!connected()) return;
    if (answered) socket.send('ping');
    else socket.reconnect();
    answered = false;
  }, PING_MS);

  return {
    connected,
    close() {
      clearInterval(pinging);
      socket.close();
    },
  };
}
