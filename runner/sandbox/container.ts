// One Docker or Podman container for the whole job, with no network of its own.
import { execa } from 'execa';
import { randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure } from '../system/failure.ts';
import { environment } from './environment.ts';
import { inbox } from './cleanup.ts';
import type { SandboxLauncher } from './launcher.ts';
import { granted, findProgram, real } from './paths.ts';
import { connectRegistries } from './registries.ts';
import type { SandboxOptions } from './sandbox.ts';
import { socketsIn } from './sockets.ts';
import { SUPERVISOR } from './supervisor.ts';

type Engine = 'docker' | 'podman';

const NOBODY = '65534:65534';
/** A second, short name for the job's temporary folder: the path of a unix socket may have only about 100 bytes. */
const SHORT_TMP = '/var/tmp';

export async function createLauncher(options: SandboxOptions): Promise<SandboxLauncher> {
  const { settings, folders, cleanupRecords } = options;
  const engine = findEngine(settings.engine);
  // The suffix keeps a retry clear of a container that is still being removed.
  const name = `${options.name.replaceAll(/[^\w.-]/g, '-')}-${randomBytes(3).toString('hex')}`;
  const { env: registries, network } = await connectRegistries(options);
  const writable = [folders.repo, folders.home, folders.tmp];
  const isRoot = process.getuid?.() === 0;
  const user = isRoot ? NOBODY : `${process.getuid?.()}:${process.getgid?.()}`;
  // No image knows this user, and programs such as PostgreSQL will not run for one without a name.
  const passwd = join(inbox(cleanupRecords), 'passwd');
  await writeFile(passwd, `root:x:0:0::/root:/bin/sh\nsluice:x:${user}::${folders.home}:/bin/bash\n`);
  return {
    command: [
      [engine, 'run', '--rm', '--interactive', '--init', '--pull=never', '--log-driver=none'],
      [`--name=${name}`, `--label=sluice.job=${options.name}`],
      [`--user=${user}`, mount(passwd, '/etc/passwd', 'readonly')],
      // So that the files which the job makes belong to the runner's user.
      engine === 'podman' && !isRoot ? ['--userns=keep-id'] : [],
      ['--cap-drop=ALL', '--security-opt=no-new-privileges', '--network=none'],
      // Relabelling for SELinux would change the mirror and the user's own folders for good.
      ['--security-opt=label=disable'],
      // Podman would hand over the machine's proxy addresses, passwords included.
      engine === 'podman' ? ['--http-proxy=false'] : [],
      [`--memory=${settings.memory}`, `--pids-limit=${settings.processes}`],
      ['--read-only', '--tmpfs=/tmp:rw,exec,mode=1777'],
      [...granted(options), inbox(cleanupRecords)].map((path) => mount(path, path, 'readonly')),
      socketsIn(real(granted(options))).map((path) => mount('/dev/null', path, 'readonly')),
      [...writable.map((path) => mount(path, path)), mount(folders.tmp, SHORT_TMP)],
      ['--workdir=/', '--entrypoint=node', settings.image, ...SUPERVISOR],
    ].flat(),
    launchEnv: process.env,
    env: { ...registries, ...environment(settings, { ...folders, tmp: SHORT_TMP }, process.env) },
    network,
    container: { engine, name },
    findInit: () => findInit(engine, name),
    ...(isRoot && { beforeSpawn: () => giveToNobody([...writable, inbox(cleanupRecords)]) }),
    explain: (stderr) => explain(engine, settings.image, stderr),
  };
}

function findEngine(wanted: Engine | undefined): Engine {
  const candidates: Engine[] = wanted ? [wanted] : ['podman', 'docker'];
  const engine = candidates.find((name) => findProgram(name));
  if (engine) return engine;
  throw new Failure(
    `The container sandbox needs ${candidates.join(' or ')}, which is not on PATH. Install it with ` +
      `\`sudo apt-get install ${wanted === 'docker' ? 'docker.io' : 'podman'}\`, or use --sandbox host.`,
  );
}

/** Undefined if the engine runs its containers on another kernel, as on macOS, where that number means nothing here. */
async function findInit(engine: Engine, name: string): Promise<number | undefined> {
  const { stdout } = await execa(engine, ['inspect', '--format={{.State.Pid}} {{.Id}}', name], { reject: false });
  const [pid, id] = stdout.split(' ');
  const mounts = await readFile(`/proc/${pid}/mountinfo`, 'utf8').catch(() => '');
  return id && mounts.includes(id) ? Number(pid) : undefined;
}

/** A runner that is root makes files that the container's user could not touch. */
async function giveToNobody(paths: string[]): Promise<void> {
  // It fails on files that a running service deletes meanwhile, and still does the rest.
  await execa('chown', ['-hR', '--from=0', NOBODY, ...paths]).catch(() => {});
}

/** Both engines read this option as CSV, and a path may hold a comma. */
function mount(source: string, target: string, ...flags: string[]): string {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...flags];
  return `--mount=${fields.map((field) => `"${field.replaceAll('"', '""')}"`).join(',')}`;
}

function explain(engine: Engine, image: string, stderr: string): Failure {
  if (/image not known|no such image/i.test(stderr)) {
    return new Failure(
      `${engine} has no image ${image}. Pull it, or build it in Sluice's folder with ` +
        `\`${engine} build -t ${image} -f Containerfile .\``,
    );
  }
  const remedy = /executable file .*not found|exec node failed/i.test(stderr)
    ? `The image ${image} needs Node 22 or later on its PATH.`
    : `Check that \`${engine} run --rm ${image} true\` works for this user.`;
  return new Failure(`The container did not start: ${stderr}\n${remedy}`);
}
