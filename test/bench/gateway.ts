// What the model gateway adds to a call.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from './common.ts';

const CALLS = 200;
const event = (data: object) => `data: ${JSON.stringify(data)}\n\n`;
const START = event({ type: 'message_start', message: { model: 'claude-opus-4-8', usage: { input_tokens: 9 } } });
const DELTAS = event({ type: 'content_block_delta', delta: { type: 'text_delta', text: 'word '.repeat(20) } }).repeat(
  100,
);
const END = event({ type: 'message_delta', usage: { output_tokens: 9 } });

/** A conversation in which an agent has read source code, a kilobyte at a time. */
function conversation(kilobytes: number) {
  const source = readFileSync(join(import.meta.dirname, '../simulation/chaos.ts'), 'utf8');
  const messages = Array.from({ length: kilobytes }, (_, at) => ({
    role: 'user',
    content: [{ type: 'tool_result', tool_use_id: `toolu_${at}`, content: source.slice(at * 7).slice(0, 880) }],
  }));
  return Buffer.from(JSON.stringify({ model: 'claude-opus-4-8', stream: true, messages }));
}

/** Reads the whole reply, and gives the milliseconds to its first byte. */
async function firstByte(url: string, key: string, body: Buffer) {
  const began = performance.now();
  const call = request(`${url}/v1/messages`, { method: 'POST', headers: { 'x-api-key': key } }).end(body);
  const [reply] = await once(call, 'response');
  if (reply.statusCode !== 200) throw new Error(`The call was answered with ${reply.statusCode}`);
  const ended = once(reply, 'end');
  await once(reply, 'data');
  const taken = performance.now() - began;
  await ended;
  return taken;
}

export async function gateway() {
  let replyBytes = 0;
  async function reply(response: ServerResponse) {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(START);
    for (let sent = 0; sent < replyBytes; sent += DELTAS.length)
      if (!response.write(DELTAS)) await once(response, 'drain');
    response.end(END);
  }
  const provider = createServer((incoming, response) => incoming.resume().on('end', () => void reply(response)));
  await once(provider.listen(0, '127.0.0.1'), 'listening');
  const direct = `http://127.0.0.1:${(provider.address() as AddressInfo).port}`;
  const child = fork(join(import.meta.dirname, 'gateway-process.ts'), [direct]);
  const [{ url, key }] = await once(child, 'message');
  const peak = async () => {
    child.send('peak');
    return Math.round((await once(child, 'message'))[0]);
  };

  const rows = [];
  for (const kilobytes of [10, 100, 800]) {
    const body = conversation(kilobytes);
    const added = [];
    for (let n = 0; n < CALLS; n++) {
      added.push((await firstByte(`${url}/main`, key, body)) - (await firstByte(direct, key, body)));
      await sleep(10);
    }
    const call = `a request of ${Math.round(body.length / 1000)} kB`;
    rows.push({ call, 'added ms, median': percentile(added, 50), p95: percentile(added, 95), 'peak MB': await peak() });
  }
  for (const megabytes of [10, 500, 2000]) {
    replyBytes = megabytes * 1e6;
    await firstByte(`${url}/main`, key, conversation(10));
    rows.push({ call: `a reply of ${megabytes} MB`, 'peak MB': await peak() });
  }
  child.kill();
  provider.close().closeAllConnections();
  return rows;
}
