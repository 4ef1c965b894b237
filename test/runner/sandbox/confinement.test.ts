// What `host` and `container` keep from a job, and what they let it reach.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startModel } from '../../support/model.ts';
import { containers, podman } from '../../support/podman.ts';
import { VENDOR_BIN, vendorEnv } from '../../support/vendors.ts';
import { inThisSuite, machine, run, serve, write } from './machine.ts';

const FETCH = `fetch(process.argv[1]).then((r) => r.text()).then(console.log, () => console.log('unreachable'))`;
const CONNECT = `net.connect(process.argv[1].replace(/^@/, '\\0'), () => process.exit(0)).on('error', (e) => console.log(e.code))`;
/** Asks the proxy outright: by itself a client would go straight to a loopback address. */
const VIA_PROXY = `const { port } = new URL(process.env.HTTP_PROXY);
  const request = http.request({ host: '127.0.0.1', port, method: process.argv[1], path: process.argv[2] });
  const print = (response) => { console.log(response.statusCode); process.exit(); };
  request.on('response', print).on('connect', print).end();`;

async function unixServer(path: string) {
  const server = createServer();
  await once(server.listen(path), 'listening');
  onTestFinished(() => void server.close());
  return path;
}

describe.each(inThisSuite('host', 'container'))('%s', (kind) => {
  test("hides the user's home, the runner and other jobs, and keeps writes inside the job", async () => {
    const { root, home, stateDir, open } = machine(kind);
    const canaries = [
      write(join(home, '.ssh/id_ed25519'), 'canary'),
      write(join(stateDir, 'runner-token'), 'canary'),
      write(join(stateDir, 'other-job/repo/file'), 'canary'),
      write(join(root, 'temporary-file'), 'canary'),
    ];
    const object = write(join(stateDir, 'mirror/objects/one'), 'object ');
    const shared = write(join(home, 'shared/data'), 'shared');
    const agentSocket = await unixServer(join(home, 'agent.sock'));
    const runner = spawn('/bin/sleep', ['600'], { env: { FORGEJO_TOKEN: 'canary' } });
    onTestFinished(() => void runner.kill());
    const { sandbox, sh, cleanupRecords } = await open({
      readable: [join(stateDir, 'mirror/objects')],
      settings: { allow_read: ['~/shared'] },
    });

    expect((await sh('cat "$@"', object, shared, ...canaries)).stdout).toBe('object shared');
    const environments = await sh('cat /proc/[0-9]*/environ');
    expect(environments.stdout).toContain('HOME=');
    expect(environments.stdout).not.toContain('canary');
    expect((await run(sandbox, ['node', '-e', CONNECT, agentSocket])).stdout).toMatch(/^E[A-Z]+\n$/);

    const planted = [home, stateDir, cleanupRecords, join(cleanupRecords, 'inbox')].map((folder) =>
      join(folder, 'planted'),
    );
    await sh('for file; do echo x > "$file"; done', ...planted, object, shared);
    expect(planted.filter((file) => existsSync(file))).toEqual([]);
    expect([object, shared].map((file) => readFileSync(file, 'utf8'))).toEqual(['object ', 'shared']);

    const { stdout } = await sh(`id -u; grep -E '^(CapEff|NoNewPrivs)' /proc/self/status`);
    expect(stdout).toMatch(/^[1-9]\d*\nCapEff:\t0+\nNoNewPrivs:\t1\n$/);
  });

  test("hides the user's own clone, outside any home, until it is allowed", async () => {
    // This very project is such a clone, and its tools are on PATH.
    const file = join(import.meta.dirname, '../../../package.json');
    const { open } = machine(kind);
    const [closed, opened] = await Promise.all([open(), open({ settings: { allow_read: [dirname(file)] } })]);
    expect(await closed.sh('cat "$1"', file)).toMatchObject({ code: 1, stdout: '' });
    if (kind === 'host') expect(closed.sandbox.denials()).toEqual([expect.stringContaining(`--allow-read ${file}`)]);
    expect((await opened.sh('cat "$1"', file)).stdout).toBe(readFileSync(file, 'utf8'));
  });

  test("cannot reach the machine's unix sockets, in a folder that it may read or with no path", async () => {
    const { home, open } = machine(kind);
    const notes = write(join(home, 'shared/notes'), 'notes');
    const [named, abstract] = [await unixServer(join(home, 'shared/engine.sock')), `sluice-test-${randomUUID()}`];
    await unixServer(`\0${abstract}`);
    const { sh } = await open({ settings: { allow_read: [dirname(notes)] } });
    const script = 'cat "$1"; node -e "$2" "$3"; node -e "$2" "$4"';
    const { stdout } = await sh(script, notes, CONNECT, named, `@${abstract}`);
    expect(stdout).toMatch(/^notesE[A-Z]+\nECONNREFUSED\n$/);
  });

  test('reaches allowed servers and its own, and names the flag for any other', async () => {
    const model = await serve((_, response) => response.end('model'));
    const reached = vi.fn();
    const worker = await serve((_, response) => response.end(reached()));
    const { sandbox } = await machine(kind).open({ needs: { hosts: [`127.0.0.1:${model}`], programs: [] } });
    const node = async (...args: string[]) => (await run(sandbox, ['node', '-e', ...args])).stdout.trim();

    const own = await sandbox.spawn([
      'node',
      '-e',
      `http.createServer((_, r) => r.end('own')).listen(8000, () => console.log('up'))`,
    ]);
    await once(own.stdout, 'data');
    expect(
      await Promise.all([
        node(FETCH, 'http://127.0.0.1:8000'),
        node(FETCH, `http://127.0.0.1:${model}`),
        node(VIA_PROXY, 'GET', `http://127.0.0.1:${model}/`),
        node(VIA_PROXY, 'CONNECT', `127.0.0.1:${model}`),
      ]),
    ).toEqual(['own', 'model', '200', '200']);
    expect(sandbox.denials()).toEqual([]);

    expect(
      await Promise.all([
        node(FETCH, `http://127.0.0.1:${worker}`),
        node(VIA_PROXY, 'GET', `http://127.0.0.1:${worker}/`),
        node(VIA_PROXY, 'CONNECT', `127.0.0.1:${worker}`),
      ]),
    ).toEqual(['unreachable', '403', '403']);
    expect(reached).not.toHaveBeenCalled();
    expect(sandbox.denials()).toEqual([expect.stringContaining(`--allow-host 127.0.0.1:${worker}`)]);
  });

  test("installs from the machine's private registry with a token that only that command holds", async () => {
    const { root, home, open } = machine(kind);
    write(join(root, 'package/package.json'), '{"name":"@acme/lib","version":"1.0.0"}');
    const tarball = execFileSync('tar', ['-cz', '-C', root, 'package']);
    const port = await serve(({ url, headers }, response) => {
      const version = { name: '@acme/lib', version: '1.0.0', dist: { tarball: `http://${headers.host}/lib.tgz` } };
      if (headers.authorization !== 'Bearer for-setup') response.writeHead(401).end();
      else if (url === '/lib.tgz') response.end(tarball);
      else response.end(JSON.stringify({ 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }));
    });
    const registry = `127.0.0.1:${port}/`;
    write(join(home, '.npmrc'), `@acme:registry=http://me:canary@${registry}\n//${registry}:_authToken=canary\n`);
    const { sandbox, folders, sh } = await open();
    write(join(folders.repo, 'package.json'), '{}');
    write(join(folders.repo, '.npmrc'), `//${registry}:_authToken=\${TOKEN}\naudit=false\nupdate-notifier=false\n`);

    expect(await run(sandbox, ['npm', 'install', '@acme/lib'], { env: { TOKEN: 'for-setup' } })).toMatchObject({
      code: 0,
    });
    expect(existsSync(join(folders.repo, 'node_modules/@acme/lib/package.json'))).toBe(true);
    expect((await sh('cat ~/.npmrc')).stdout).toBe(`@acme:registry=http://${registry}\n`);
  });

  test('carries a large reply whole', async () => {
    const size = 20_000_000;
    const port = await serve((_, response) => response.setHeader('connection', 'close').end(Buffer.alloc(size)));
    const { sandbox } = await machine(kind).open({ settings: { allow_host: [`localhost:${port}`] } });
    const download = `fetch('http://localhost:${port}').then((r) => r.bytes()).then((b) => console.log(b.length))`;
    expect((await run(sandbox, ['node', '-e', download])).stdout).toBe(`${size}\n`);
  });

  test('Claude Code and Codex work in it, against a model on loopback', async () => {
    const model = await startModel([{ run: 'echo edit >> file' }, { say: 'Done.' }]);
    onTestFinished(() => model.close());
    const user = machine(kind);
    vi.stubEnv('PATH', `${VENDOR_BIN}:${process.env.PATH}`);
    const { sandbox, folders } = await user.open({
      needs: { hosts: [new URL(model.url).host], programs: ['claude', 'codex'] },
      readable: kind === 'container' ? [join(VENDOR_BIN, '..')] : [],
    });
    const { PATH: _, ...vendors } = vendorEnv(model, folders.home);
    const env = { ...vendors, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' };
    for (const command of [
      ['claude', '--dangerously-skip-permissions', '-p', 'Edit.'],
      ['codex', 'exec', '--skip-git-repo-check', '--sandbox=danger-full-access', 'Edit.'],
    ]) {
      expect(await run(sandbox, command, { env })).toMatchObject({ code: 0 });
    }
    expect(readFileSync(join(folders.repo, 'file'), 'utf8')).toBe('edit\nedit\n');
  });
});

describe.each(inThisSuite('host'))('%s', () => {
  test('runs toolchains from the home, without the credentials beside them', async () => {
    const { home, open } = machine('host');
    write(join(home, '.cargo/bin/tool-a'), '#!/bin/sh\necho a');
    write(join(home, '.nvm/versions/node/v1/lib/b'), 'b\n');
    write(join(home, '.nvm/versions/node/v1/bin/tool-b'), '#!/bin/sh\ncat "$(dirname "$0")/../lib/b"');
    const canaries = ['.cargo/credentials.toml', '.nvm/versions/node/v1/etc/npmrc', '.local/share/keyrings/login'].map(
      (path) => write(join(home, path), 'canary'),
    );
    write(join(home, '.local/bin/other'), '');
    symlinkSync(write(join(home, '.local/share/c/1.0'), '#!/bin/sh\necho c'), join(home, '.local/bin/tool-c'));
    const bins = ['.cargo/bin', '.nvm/versions/node/v1/bin', '.local/bin', ''].map((path) => join(home, path));
    vi.stubEnv('PATH', [...bins, process.env.PATH].join(':'));
    const { sandbox, sh } = await open({ needs: { hosts: [], programs: ['tool-c'] } });

    expect((await sh('tool-a; tool-b; tool-c; cat "$@"', ...canaries)).stdout).toBe('a\nb\nc\n');
    expect(sandbox.denials()).toEqual(canaries.map((path) => expect.stringContaining(`--allow-read ${path}`)));
  });

  test('keeps the state folder closed even when the home may be read', async () => {
    const { home, stateDir, open } = machine('host');
    const files = [write(join(home, 'notes'), 'notes'), write(join(stateDir, 'token'), 'canary')];
    const { sh } = await open({ settings: { allow_read: [home] } });
    expect((await sh('touch file && cat "$@"', ...files)).stdout).toBe('notes');
  });

  test("runs a project's programs on PATH without showing the project, and names the flag for a hidden one", async () => {
    const { root, open } = machine('host');
    const project = join(root, 'project');
    const canaries = ['.env', '.git/config', 'lib/source.rb', 'share/data', 'tools/lib/source'].map((path) =>
      write(join(project, path), 'canary'),
    );
    const bins = ['bin', 'tools/bin', 'node_modules/.bin', '.venv/bin'].map((path) => join(project, path));
    for (const [at, bin] of bins.entries()) write(join(bin, `tool-${at}`), `#!/bin/sh\necho ${at}`);
    write(join(project, '.venv/pyvenv.cfg'), '');
    const library = write(join(project, '.venv/lib/library'), 'library');
    const linked = write(join(root, 'elsewhere/linked'), '');
    symlinkSync(linked, join(project, 'bin/linked'));
    vi.stubEnv('PATH', [project, ...bins, process.env.PATH].join(':'));
    const { sandbox, sh } = await open();

    const { stdout } = await sh('tool-0; tool-1; tool-2; tool-3; cat "$@" 2>&-; linked', library, ...canaries);
    expect(stdout).toBe('0\n1\n2\n3\nlibrary');
    expect(sandbox.denials()).toEqual([expect.stringContaining(`--allow-read ${linked}`)]);
  });

  test('shows only named parts of the system', async () => {
    const { sh } = await machine('host').open();
    const present = async (...paths: string[]) =>
      (await sh('for path; do [ ! -e "$path" ] || echo "$path"; done', ...paths)).stdout.split('\n').filter(Boolean);
    const needed = ['/bin/sh', '/usr/bin/env', '/etc/passwd', '/etc/hosts'];
    const unneeded = [
      '/etc/shadow',
      '/etc/ssh',
      '/etc/ssl/private',
      '/etc/apt',
      '/usr/src',
      '/var/log',
      '/srv',
      '/boot',
      // The way to this project's own toolchain must exist.
    ].filter((path) => !import.meta.dirname.startsWith(`${path}/`));
    expect(await present(...needed, ...unneeded)).toEqual(needed);
  });
});

describe.each(inThisSuite('container'))('%s', () => {
  test('is one labelled container with limits', async () => {
    const { name } = await machine('container').open({ settings: { memory: '512m' } });
    const [container = '', ...others] = containers(name);
    expect([container, others]).toEqual([expect.stringContaining('-issue-12-'), []]);
    const format = '--format={{.HostConfig.Memory}} {{.HostConfig.PidsLimit}} {{.HostConfig.ReadonlyRootfs}}';
    expect(podman('inspect', format, container)).toBe(`${512 * 1024 ** 2} 4096 true`);
  });
});
