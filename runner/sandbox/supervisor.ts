// The first process of every sandbox. All of a job's commands are its children, so they share one loopback with the
// job's services and start without the cost of a new sandbox. When its stdin closes, it ends them and exits.
import type { AddressInfo, Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import type { SupervisorCommand, SupervisorMessage } from './frames.ts';

/** Arguments for `node`. As source text the supervisor needs no file of Sluice's to be visible inside. */
export const SUPERVISOR = ['-e', `(${supervise.toString()})()`];

/** Runs in another process: it must use nothing from outside its own body. */
function supervise(): void {
  const { spawn } = process.getBuiltinModule('node:child_process');
  const events = process.getBuiltinModule('node:events');
  const { readdirSync, readFileSync } = process.getBuiltinModule('node:fs');
  const { createServer } = process.getBuiltinModule('node:net');
  const { createInterface } = process.getBuiltinModule('node:readline');
  const { setTimeout: sleep } = process.getBuiltinModule('node:timers/promises');

  const POLL_MS = 25;
  const SWEEPS = 40;
  const sandboxMark = crypto.randomUUID();
  const running = new Map<string, { input: Writable; stop(): Promise<unknown> }>();
  let env: NodeJS.ProcessEnv = {};
  let graceMs = 0;
  let connections = 0;

  const report = (frame: SupervisorMessage): boolean => process.stdout.write(`${JSON.stringify(frame)}\n`);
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

  function read(entry: string, file: string): string {
    return attempt(() => readFileSync(`/proc/${entry}/${file}`, 'latin1')) ?? '';
  }

  function field(status: string, name: string): string[] {
    return (new RegExp(`^${name}:\\s+(.*)`, 'm').exec(status)?.[1] ?? '').split('\t');
  }

  /** The `known` processes that still live, those of their sessions, those that inherited `mark`, and all descendants. */
  function family(known: number[], mark: string): number[] {
    // Without /proc, process groups are all that can be found.
    if (process.platform !== 'linux') return known.filter((pid) => attempt(() => process.kill(-pid, 0)));
    // /proc may belong to an outer PID namespace. Each process then has a number at every level, and one level is ours.
    const level = field(read('self', 'status'), 'NSpid').length - 1;
    const rows = readdirSync('/proc')
      .filter(Number)
      .flatMap((entry) => {
        const status = read(entry, 'status');
        const pid = Number(level === 0 ? entry : field(status, 'NSpid')[level]);
        if (!pid || !/^State:\s+[^ZX\s]/m.test(status)) return [];
        const session = Number(field(status, 'NSsid')[level]);
        const ours = known.includes(session) || read(entry, 'environ').includes(`SLUICE_PROCESS=${mark}`);
        return [{ entry, pid, parent: field(status, 'PPid')[0], ours }];
      });
    // Parents come first: one that outlived its killed children could still exit as if it had succeeded.
    const members = new Set([
      ...known.flatMap((pid) => rows.filter((row) => row.pid === pid)),
      ...rows.filter((row) => row.ours),
    ]);
    for (const { entry } of members) for (const row of rows) if (row.parent === entry) members.add(row);
    return [...members].map((row) => row.pid);
  }

  function signal(pids: number[], name: NodeJS.Signals): number {
    for (const pid of pids) attempt(() => process.kill(process.platform === 'linux' ? pid : -pid, name));
    return pids.length;
  }

  async function terminate(leader: number, mark: string): Promise<void> {
    let members = family([leader], mark);
    signal(members, 'SIGTERM');
    const killAt = performance.now() + graceMs;
    while (members.length > 0 && performance.now() < killAt) {
      await sleep(POLL_MS);
      members = family(members, mark);
    }
    signal(members, 'SIGKILL');
  }

  async function start({ id, command, cwd, envFile }: Extract<SupervisorCommand, { type: 'spawn' }>): Promise<void> {
    const mark = `${sandboxMark}/${id}`;
    // Where memory runs out, the kernel is to end a command: not this process, the runner or the ledger.
    const expendable = '{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null';
    const script = `${expendable}; . "$1" && cd "$2" && shift 2 && exec "$@"`;
    const child = spawn('/bin/sh', ['-c', script, 'sluice', envFile, cwd, ...command], {
      env: { ...env, SLUICE_PROCESS: mark },
      detached: true,
    });
    const leader = child.pid;
    if (leader === undefined) throw (await events.once(child, 'error'))[0];

    let stopping: Promise<void> | undefined;
    const closed = events.once(child, 'close').then(() => true);
    const finish = async (): Promise<void> => {
      await stopping;
      // End what the command left running. A process that cannot be traced to it may hold the pipes open, so give up in time.
      for (let round = 0; round < SWEEPS; round++) {
        const found = signal(family([leader], mark), 'SIGKILL');
        if ((await Promise.race([closed, sleep(POLL_MS)])) && found === 0) break;
      }
      running.delete(id);
      report({ type: 'exit', id, code: child.exitCode, signal: child.signalCode });
    };
    const finished = events.once(child, 'exit').then(finish);
    running.set(id, {
      input: child.stdin.on('error', ignore),
      stop: () => Promise.all([(stopping ??= terminate(leader, mark)), finished]),
    });
    relay(id, 'stdout', child.stdout);
    relay(id, 'stderr', child.stderr);
  }

  function refuse(id: string, error: unknown): void {
    report({ type: 'output', id, stream: 'stderr', data: Buffer.from(`${String(error)}\n`).toString('base64') });
    report({ type: 'exit', id, code: 127, signal: null });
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
    await events.once(server.listen(port, '127.0.0.1'), 'listening');
    return server.address() as AddressInfo;
  }

  async function open(order: Extract<SupervisorCommand, { type: 'open' }>): Promise<void> {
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
    signal(family([], sandboxMark), 'SIGKILL');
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
      const order = JSON.parse(line) as SupervisorCommand;
      if (order.type === 'open') void open(order);
      else if (order.type === 'spawn') start(order).catch((error: unknown) => refuse(order.id, error));
      else if (order.type === 'input') running.get(order.id)?.input.write(order.data, 'base64');
      else if (order.type === 'end') running.get(order.id)?.input.end();
      else void running.get(order.id)?.stop();
    });
}
