// The first process of every sandbox. All of a job's commands are its children, so they share one loopback with the
// job's services and start without the cost of a new sandbox. When its stdin closes, it ends them and exits.
import type { AddressInfo, Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import type { Order, Report } from './frames.ts';

/** Arguments for `node`. As source text the supervisor needs no file of Sluice's to be visible inside. */
export const SUPERVISOR = ['-e', `(${supervise.toString()})()`];

/** Runs in another process: it must use nothing from outside its own body. */
function supervise(): void {
  const { spawn } = process.getBuiltinModule('node:child_process');
  const { once } = process.getBuiltinModule('node:events');
  const { readdirSync, readFileSync } = process.getBuiltinModule('node:fs');
  const { createServer } = process.getBuiltinModule('node:net');
  const { createInterface } = process.getBuiltinModule('node:readline');
  const { setTimeout: sleep } = process.getBuiltinModule('node:timers/promises');

  const running = new Map<string, { input: Writable; stop(): Promise<unknown> }>();
  let env: NodeJS.ProcessEnv = {};
  let graceMs = 0;
  let connections = 0;

  const report = (frame: Report): boolean => process.stdout.write(`${JSON.stringify(frame)}\n`);
  const ignore = (): void => {};
  function attempt<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch {
      return undefined;
    }
  }

  function relay(id: string, stream: 'stdout' | 'stderr', source: Readable): void {
    source.on('data', (chunk: Buffer) => {
      if (report({ type: 'output', id, stream, data: chunk.toString('base64') })) return;
      source.pause();
      process.stdout.once('drain', () => source.resume());
    });
  }

  /** A command's descendants. One that lost its parent is still known by its session or by the inherited mark. */
  function family(leader: number, id: string): number[] {
    const rows = (attempt(() => readdirSync('/proc')) ?? []).filter(Number).map((pid) => {
      const read = (file: string): string => attempt(() => readFileSync(`/proc/${pid}/${file}`, 'latin1')) ?? '';
      const [state, parent, , session] = read('stat').split(') ').at(-1)?.split(' ') ?? [];
      const ours = Number(session) === leader || read('environ').includes(`SLUICE_PROCESS=${id}\0`);
      return { pid: Number(pid), parent: Number(parent), ours: ours && state !== 'Z' };
    });
    const members = new Set(rows.filter((row) => row.ours).map((row) => row.pid));
    for (const pid of members) for (const row of rows) if (row.parent === pid) members.add(row.pid);
    return [...members];
  }

  function start({ id, command, cwd, envFile }: Extract<Order, { type: 'spawn' }>): void {
    const script = '. "$1" && cd "$2" && shift 2 && exec "$@"';
    const child = spawn('/bin/sh', ['-c', script, 'sluice', envFile, cwd, ...command], {
      env: { ...env, SLUICE_PROCESS: id },
      detached: true,
    });
    child.on('error', (error) => {
      report({ type: 'output', id, stream: 'stderr', data: btoa(error.message) });
      report({ type: 'exit', id, code: 127, signal: null });
    });
    const leader = child.pid;
    if (leader === undefined) return;
    // Without /proc, the process group is all that can be found.
    const members = (): number[] => (process.platform === 'linux' ? family(leader, id) : [-leader]);
    const signal = (pids: number[], name: NodeJS.Signals): void => {
      for (const pid of pids) attempt(() => process.kill(pid, name));
    };
    let stopping: Promise<void> | undefined;
    const stop = async (): Promise<void> => {
      const pids = members();
      signal(pids, 'SIGTERM');
      const alive = (): number[] => pids.filter((pid) => attempt(() => process.kill(pid, 0)));
      for (let waited = 0; waited < graceMs && alive().length > 0; waited += 25) await sleep(25);
      signal([...alive(), ...members()], 'SIGKILL');
    };
    const closed = new Promise((resolve) => child.on('close', resolve));
    const finished = new Promise((resolve) => child.on('exit', resolve)).then(async () => {
      await stopping;
      signal(members(), 'SIGKILL');
      // A process that shed every trace of its origin can hold the pipes open until the sandbox closes.
      await Promise.race([closed, sleep(1000)]);
      running.delete(id);
      return report({ type: 'exit', id, code: child.exitCode, signal: child.signalCode });
    });
    running.set(id, {
      input: child.stdin.on('error', ignore),
      stop: () => Promise.all([(stopping ??= stop()), finished]),
    });
    relay(id, 'stdout', child.stdout);
    relay(id, 'stderr', child.stderr);
  }

  function tunnel(socket: Socket, port: number): void {
    const id = `connection-${++connections}`;
    running.set(id, { input: socket, stop: async () => socket.destroySoon() });
    report({ type: 'connect', id, port });
    relay(id, 'stdout', socket);
    socket.on('error', ignore);
    socket.on('end', () => report({ type: 'end', id }));
    socket.on('close', () => {
      running.delete(id);
      report({ type: 'exit', id, code: null, signal: null });
    });
  }

  async function listen(port: number): Promise<AddressInfo> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => tunnel(socket, port));
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return server.address() as AddressInfo;
  }

  async function open(order: Extract<Order, { type: 'open' }>): Promise<void> {
    ({ graceMs } = order);
    env = { ...process.env, ...order.env };
    // Where the sandbox shares the machine's loopback these ports are taken, by the very servers that they lead to.
    await Promise.allSettled(order.forward.map(listen));
    if (order.proxy) {
      const url = `http://127.0.0.1:${(await listen(0)).port}`;
      for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy']) env[name] = url;
      env.NO_PROXY = env.no_proxy = 'localhost,127.0.0.1,::1';
    }
    report({ type: 'ready' });
  }

  async function shutDown(): Promise<void> {
    await Promise.all([...running.values()].map((it) => it.stop()));
    process.exit(0);
  }

  // An agent that tidies up by killing every `node` must not end its own sandbox.
  process.title = 'sluice-sandbox';
  // By default this signal opens a debugger.
  process.on('SIGUSR1', ignore);
  process.on('SIGTERM', () => void shutDown());
  process.stdout.on('error', ignore).setMaxListeners(0);
  createInterface({ input: process.stdin })
    .on('error', () => void shutDown())
    .on('close', () => void shutDown())
    .on('line', (line) => {
      const order = JSON.parse(line) as Order;
      if (order.type === 'open') void open(order);
      else if (order.type === 'spawn') start(order);
      else if (order.type === 'input') running.get(order.id)?.input.write(order.data, 'base64');
      else if (order.type === 'end') running.get(order.id)?.input.end();
      else void running.get(order.id)?.stop();
    });
}
