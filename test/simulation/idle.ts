import { MINUTE } from '../../src/protocol/duration.ts';
import { newRig } from './rig.ts';

/** What a tick costs when it refreshes one repository, two agents are running, and nothing has changed. */
export async function idleTick(issues: number) {
  const { rig, runner } = await newRig(issues, null);
  rig.now += 10 * MINUTE;
  await rig.configure();
  runner.agent = () => null;
  await rig.pass(14);
  return rig.costOf(() => rig.pass(1, []));
}
