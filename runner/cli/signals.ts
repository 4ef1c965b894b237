/** How far a person or the system has asked the command to go in ending its work. */
export type Request = 'finish' | 'cancel' | 'detach';

/** What the nth Ctrl-C asks for. The third gives up on waiting. */
const BY_INTERRUPTS: Request[] = ['finish', 'cancel'];

export const ACKNOWLEDGEMENT: Record<Request, string> = {
  finish: 'Letting running work finish. Press Ctrl-C again to cancel it.',
  cancel: 'Cancelling running work. Its issues go back to the queue.',
  detach: 'Leaving now. Any running agents go on, and the same command picks them up again.',
};

/** Takes over Ctrl-C, SIGTERM and SIGHUP for the rest of the process's life. */
export function onSignals(listener: (request: Request) => void): void {
  let interrupts = 0;
  process.on('SIGINT', () => listener(BY_INTERRUPTS[interrupts++] ?? 'detach'));
  for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => listener('detach'));
}
