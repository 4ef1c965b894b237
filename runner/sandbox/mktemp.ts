// Unless it is given a template or `-p`, Apple's `mktemp` ignores TMPDIR and uses the user's own temporary folder,
// which a job may not touch. A script in front of it supplies the template.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quote } from './environment.ts';

const SYSTEM = '/usr/bin';

/** A template and not `-p`, which older versions of macOS lack. Any call that needs no help is passed on unchanged. */
const script = (tmp: string): string => `#!/bin/sh
flags=
unset prefix
while getopts :dqut:-: option; do
  case $option$OPTARG in
    [dqu]*) flags="$flags -$option" ;;
    -directory | -quiet | -dry-run) flags="$flags --$OPTARG" ;;
    t*) prefix=$OPTARG ;;
    *) exec ${SYSTEM}/mktemp "$@" ;;
  esac
done
if [ -z "\${prefix+given}" ] && [ "$OPTIND" -le $# ]; then exec ${SYSTEM}/mktemp "$@"; fi
shift $((OPTIND - 1))
folder=\${TMPDIR:-${quote(tmp)}}
exec ${SYSTEM}/mktemp $flags "\${folder%/}/\${prefix-tmp}.XXXXXXXXXX" "$@"
`;

/** Writes the script into `folder`, and puts that just before the system's programs: a GNU `mktemp` keeps its place. */
export async function withMktemp(path: string[], folder: string, tmp: string): Promise<string[]> {
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 'mktemp'), script(tmp), { mode: 0o755 });
  return path.flatMap((entry) => (entry === SYSTEM ? [folder, entry] : [entry]));
}
