import { describe, expect, test } from 'vitest';
import { Service, startServices } from '../../../runner/sandbox/services.ts';
import { freePort, machine, serve } from './machine.ts';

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
