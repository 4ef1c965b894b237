import { describe, expect, test } from 'vitest';
import { Service, startServices } from '../../../runner/sandbox/services.ts';
import { postgresBin } from '../../support/podman.ts';
import { freePort, machine, processesWith, serve } from './machine.ts';

describe.each(['host', 'container'] as const)('%s', (kind) => {
  test('every command of a job reaches one PostgreSQL, which ends with the sandbox', async () => {
    const { sandbox, sh } = await machine(kind).open();
    const bin = postgresBin();
    const port = await freePort();
    const postgres = Service.parse({
      name: 'postgres',
      command: `${bin}/initdb -U postgres --no-sync --no-locale && exec ${bin}/postgres -k '' -h 127.0.0.1 -p ${port}`,
      port,
      ready: `${bin}/pg_isready -h 127.0.0.1 -p ${port}`,
      env: { PGDATA: '/tmp/postgres' },
    });
    await startServices(sandbox, [postgres]);

    const sql = (query: string) => sh(`${bin}/psql -h localhost -p ${port} -U postgres -Atc "$1"`, query);
    expect(await sql('create table t as select 42')).toMatchObject({ code: 0 });
    expect((await sql('select * from t')).stdout).toBe('42\n');
    expect(processesWith(`-p\0${port}`)).toHaveLength(1);
    await sandbox.close();
    expect(processesWith(`-p\0${port}`)).toEqual([]);
  });
});

describe('none', () => {
  const service = (command: string, port: number) => Service.parse({ name: 'db', command, port });

  test('waits for the port', async () => {
    const { sandbox } = await machine('none').open();
    const port = await freePort();
    await startServices(sandbox, [service(`node -e "http.createServer((_, r) => r.end('up')).listen(${port})"`, port)]);
    expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe('up');
  });

  test('says why a service did not start', async () => {
    const { sandbox } = await machine('none').open();
    const [free, taken] = [await freePort(), await serve(() => {})];
    await expect(startServices(sandbox, [service('echo no disk >&2; exit 3', free)])).rejects.toThrow(
      'The service db ended (exit code 3) before it was ready.\nno disk',
    );
    await expect(startServices(sandbox, [service('sleep 600', free)], 200)).rejects.toThrow('was not ready in 0.2 s');
    await expect(startServices(sandbox, [service('true', taken)])).rejects.toThrow(`port ${taken} is in use`);
  });
});
