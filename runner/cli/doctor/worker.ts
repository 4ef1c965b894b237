// A Worker that is running, and its runners.
import { counted } from '../../../src/protocol/text.ts';
import { connect, type Connection } from '../../system/client.ts';
import { overHttp } from '../../system/transport.ts';
import { failed, type Finding, ok, warning } from './finding.ts';

export async function checkWorker(connection: Connection): Promise<Finding[]> {
  const client = connect(connection);
  const [{ scopes }, { runners }] = await Promise.all([client('status', {}), client('runners', {})]);
  const online = runners.filter((runner) => runner.online);
  const enrol = `Start one: SLUICE_RUNNER_TOKEN=$(sluice token create NAME) sluice runner --url ${connection.url}`;
  return [
    scopes.length > 0
      ? ok('worker', `${connection.url} has ${counted(scopes.length, 'scope')}`)
      : failed('worker', `${connection.url} has no scopes. Send it some: sluice apply`),
    ...scopes.flatMap(({ name, stopped, problems, held }) => [
      ...(stopped ? [warning(`scope ${name}`, `It is stopped. To go on: sluice resume ${name}`)] : []),
      ...problems.map(({ kind, message }) => (kind === 'setup' ? failed : warning)(`scope ${name}`, message)),
      ...held.map(({ message }) => warning(`scope ${name}`, message)),
    ]),
    online.length > 0
      ? ok('runners', `online: ${online.map(({ name }) => name).join(', ')}`)
      : failed('runners', `None is online. ${enrol}`),
    ...online.flatMap(({ name, notices }) => notices.map((notice) => warning(`runner ${name}`, notice))),
  ];
}

/** For a runner's machine, which has no admin token and should have none. */
export async function checkReachable(url: string): Promise<Finding[]> {
  const health = `${url.replace(/\/+$/, '')}/healthz`;
  const reply = await overHttp(new URL(health), { method: 'GET', headers: {} }).catch(() => null);
  await reply?.text().catch(() => {});
  return [
    reply?.ok ? ok('worker', `${url} answers`) : failed('worker', `No Worker answers at ${url}. Check SLUICE_URL.`),
    warning('forge', 'Not checked, nor are the scopes and runners. That takes SLUICE_ADMIN_TOKEN.'),
  ];
}
