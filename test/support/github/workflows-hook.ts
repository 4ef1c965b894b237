// Git's `proc-receive` hook, for a token that may not change workflows. It is the only hook whose own words a client
// shows as the reason of a `[remote rejected]`, which is where GitHub puts them.
import { execFileSync } from 'node:child_process';
import { readSync, writeSync } from 'node:fs';

const ABSENT = /^0+$/;

function read(length: number) {
  const bytes = Buffer.alloc(length);
  for (let filled = 0; filled < length;) {
    const count = readSync(0, bytes, filled, length - filled, null);
    if (count === 0) throw new Error('Git stopped in the middle of a line.');
    filled += count;
  }
  return bytes.toString();
}

/** Each line starts with its length in four hex digits, and a length of zero ends the list. */
function receive() {
  const lines: string[] = [];
  for (let length; (length = parseInt(read(4), 16)) > 0;) lines.push(read(length - 4).trim());
  return lines;
}

function send(lines: string[]) {
  const framed = lines.map((line) => (Buffer.byteLength(line) + 4).toString(16).padStart(4, '0') + line);
  writeSync(1, `${framed.join('')}0000`);
}

const git = (...args: string[]) => execFileSync('git', args, { input: '' }).toString().split('\n').filter(Boolean);

const changed = (from: string, to: string) => git('diff', '--name-only', from, to, '--', '.github/workflows');

function refusedFile(before: string, after: string) {
  if (ABSENT.test(after)) return undefined;
  const [tip] = git('rev-parse', '--revs-only', 'HEAD');
  const unlikeDefault = changed(tip ?? git('mktree')[0]!, after);
  return ABSENT.test(before) ? unlikeDefault[0] : changed(before, after).find((path) => unlikeDefault.includes(path));
}

receive();
send(['version=1']);
send(
  receive().flatMap((command) => {
    const [before = '', after = '', ref] = command.split(' ');
    const path = refusedFile(before, after);
    const why = `refusing to allow a Personal Access Token to create or update workflow \`${path}\` without \`workflow\` scope`;
    return path ? [`ng ${ref} ${why}`] : [`ok ${ref}`, 'option fall-through'];
  }),
);
