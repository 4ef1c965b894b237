import { describe, expect, test } from 'vitest';
import { Service, startServices } from '../../../runner/sandbox/services.ts';
import { postgresBin } from '../../support/podman.ts';
import { freePort, machine, processesWith } from './machine.ts';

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
