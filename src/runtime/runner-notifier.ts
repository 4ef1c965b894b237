import { DurableObject } from 'cloudflare:workers';
import type { RunnerSignal } from '../protocol/endpoints.ts';

/** Tells runners when to ask. It holds their sockets, which hibernate, and nothing else. */
export class RunnerNotifier extends DurableObject {
  override fetch(): Response {
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server);
    return new Response(null, { status: 101, webSocket: client });
  }

  override webSocketClose(socket: WebSocket): void {
    socket.close();
  }

  signal(signal: RunnerSignal): void {
    for (const socket of this.ctx.getWebSockets()) if (socket.readyState === WebSocket.OPEN) socket.send(signal);
  }
}
