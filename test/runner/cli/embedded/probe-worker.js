// A Worker with Sluice's bindings that shows what its host does to it.
import { DurableObject } from 'cloudflare:workers';

export class RunnerNotifier extends DurableObject {
  fetch() {
    const [client, server] = Object.values(new WebSocketPair());
    this.ctx.acceptWebSocket(server);
    return new Response(null, { status: 101, webSocket: client });
  }

  webSocketMessage(socket, message) {
    socket.send(`heard ${message}`);
  }
}

const seen = { ticks: 0, ticking: 0, overlaps: 0, messages: 0 };

async function call(url, init) {
  try {
    const response = await fetch(url, init);
    return { status: response.status, text: await response.text() };
  } catch (error) {
    return { error: `${error.constructor.name}: ${error.message}` };
  }
}

export default {
  async fetch(request, env) {
    const { pathname } = new URL(request.url);
    if (pathname === '/seen') return Response.json(seen);
    if (pathname === '/sql') return Response.json((await env.DB.prepare(await request.text()).all()).results);
    if (pathname === '/send') return Response.json((await env.QUEUE.send('hello')) ?? null);
    if (pathname === '/secrets') return Response.json([env.SLUICE_ADMIN_TOKEN, env.GITHUB_TOKEN]);
    if (pathname === '/notifier') return env.NOTIFIER.getByName('runners').fetch(request);
    if (pathname === '/fetch') return Response.json(await call(...(await request.json())));
    if (pathname === '/refuse') return new Response('no', { status: 401 });
    if (pathname === '/throw') throw new Error('uncaught on purpose');
    if (pathname === '/log') console.log(await request.text());
    return Response.json({ url: request.url, headers: Object.fromEntries(request.headers) });
  },

  async scheduled(_controller, env) {
    if (seen.ticking++ > 0) seen.overlaps++;
    await scheduler.wait(Number(env.TICK_MS ?? 0));
    seen.ticking--;
    seen.ticks++;
  },

  queue() {
    seen.messages++;
  },
};
