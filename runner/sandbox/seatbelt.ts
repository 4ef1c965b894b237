// The `host` sandbox on macOS: a Seatbelt profile that denies every read, and then allows what the job may see.
import { wrapCommandWithSandboxMacOS } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js';
import { quote } from './environment.ts';
import { real } from './paths.ts';
import { SUPERVISOR } from './supervisor.ts';
import type { View } from './view.ts';

const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/tty', '/dev/dtracehelper'];
/** The system's proxy settings and its check of certificates, without which Go, pip and Rust programs have no HTTPS. */
const SERVICES = ['com.apple.SystemConfiguration.configd', 'com.apple.trustd.agent'];
/** The runtime lets a path lead through hidden folders. It must also lead through links, such as /etc and /tmp. */
const PASSABLE = '(vnode-type DIRECTORY)';

/** `neutral` is a folder that holds nothing of the job's. */
export function seatbelt({ readable, writable, hidden }: View, neutral: string): string[] {
  const line = from(neutral, () =>
    wrapCommandWithSandboxMacOS({
      command: `exec ${[process.execPath, ...SUPERVISOR].map(quote).join(' ')}`,
      needsNetworkRestriction: true,
      readConfig: { denyOnly: ['/', ...hidden], allowWithinDeny: [...real(readable), ...writable, ...DEVICES] },
      writeConfig: { allowOnly: [...writable, ...DEVICES], denyWithinAllow: [] },
      allowLocalBinding: true,
      allowUnixSockets: writable,
      allowMachLookup: SERVICES,
      allowPty: true,
    }),
  );
  return ['/bin/sh', '-c', `exec ${line.replace(PASSABLE, `${PASSABLE} (vnode-type SYMLINK)`)}`];
}

/**
 * The runtime guards names such as `.gitmodules` under the current folder. A job's clone needs no such guard, since
 * nothing runs in it unconfined.
 */
function from<T>(folder: string, wrap: () => T): T {
  const before = process.cwd();
  process.chdir(folder);
  try {
    return wrap();
  } finally {
    process.chdir(before);
  }
}
