import { DurableObject } from 'cloudflare:workers';
import type { Ring } from '../protocol/endpoints.ts';

/** Tells runners when to ask. It holds their sockets, which hibernate, and nothing else. */
export class Doorbell extends DurableObject {
  override fetch(): Response {
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server);
    return new Response(null, { status: 101, webSocket: client });
  }

  override webSocketClose(socket: WebSocket): void {
    socket.close();
  }

  ring(ring: Ring): void {
    for (const socket of this.ctx.getWebSockets()) if (socket.readyState === WebSocket.OPEN) socket.send(ring);
  }
}
