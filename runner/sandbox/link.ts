// The job process's end of the pipe to a supervisor, shared by every process and connection in the sandbox.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { SupervisorMessage, type SupervisorCommand } from './frames.ts';

const KEPT_ERROR_CHARS = 2000;

export interface Link {
  pid: number | undefined;
  /** Settles once the supervisor has gone, with the end of what it wrote to stderr. */
  ended: Promise<string>;
  /** True by the time that its commands are reported as lost. */
  isGone(): boolean;
  send(order: SupervisorCommand): void;
  /** Feeds a process or a connection inside. */
  input(id: string): Writable;
  /** Hears the reports about `id`, up to its exit, which is certain to come. */
  follow(id: string, listener: (report: SupervisorMessage) => void): void;
  /** Asks the supervisor to end everything and exit. */
  hangUp(): void;
}

export function connect(
  [program = '', ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  onReport: (report: SupervisorMessage) => void,
): Link {
  // In its own session, so that Ctrl-C in the runner's terminal does not reach the agent.
  const child = spawn(program, args, { env, cwd: '/', detached: true });
  const listeners = new Map<string, (report: SupervisorMessage) => void>();
  let errors = '';
  let gone = false;

  function deliver(report: SupervisorMessage): void {
    if (report.type === 'ready' || report.type === 'connect') return onReport(report);
    listeners.get(report.id)?.(report);
    if (report.type === 'exit') listeners.delete(report.id);
  }
  function lose(id: string): void {
    const data = Buffer.from(`The sandbox has ended. ${errors}\n`).toString('base64');
    deliver({ type: 'output', id, stream: 'stderr', data });
    deliver({ type: 'exit', id, code: null, signal: 'SIGKILL' });
  }
  const send = (order: SupervisorCommand, done?: () => void): void => {
    child.stdin.write(`${JSON.stringify(order)}\n`, () => done?.());
  };

  // A write to a supervisor that has gone needs no answer of its own: `ended` tells.
  child.stdin.on('error', () => {});
  child.on('error', (error) => (errors += error.message));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (errors = (errors + text).slice(-KEPT_ERROR_CHARS)));
  createInterface({ input: child.stdout }).on('line', (line) => {
    const report = parse(line);
    if (report) deliver(report);
  });

  return {
    pid: child.pid,
    ended: new Promise((resolve) => {
      child.on('close', () => {
        gone = true;
        for (const id of listeners.keys()) lose(id);
        resolve(errors.trim());
      });
    }),
    isGone: () => gone,
    send,
    input: (id) =>
      new Writable({
        write: (chunk: Buffer, _, done) => send({ type: 'input', id, data: chunk.toString('base64') }, done),
        final: (done) => send({ type: 'end', id }, done),
      }).on('error', () => {}),
    follow(id, listener) {
      listeners.set(id, listener);
      if (gone) lose(id);
    },
    hangUp: () => void child.stdin.end(),
  };
}

function parse(line: string): SupervisorMessage | undefined {
  try {
    return SupervisorMessage.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}
