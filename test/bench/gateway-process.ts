// A gateway in a process of its own, as in a job. It serves the provider in its argument, and answers with its memory.
import { Gateway } from '../../runner/gateway/gateway.ts';

const ignore = () => {};
const gateway = await Gateway.open();
gateway.serve(
  { main: { url: process.argv[2]!, key: 'dummy-key-of-the-provider' } },
  { usd: Infinity, tokens: Infinity, prices: {} },
  { onUsage: ignore, onBound: ignore, say: ignore },
);
process.on('message', () => process.send!(process.resourceUsage().maxRSS / 1024));
process.send!({ url: gateway.url, key: gateway.key });
