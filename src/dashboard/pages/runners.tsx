import type { FC } from 'hono/jsx';
import { counted } from '../../protocol/text.ts';
import type { RunnerView } from '../../protocol/views.ts';
import { sum } from '../format.ts';
import { read } from '../operations.ts';
import { Ago, Badge, Facts, Meter } from '../parts/basics.tsx';
import { render } from '../parts/layout.tsx';
import type { Visit } from '../session.ts';

export async function runnersPage(c: Visit): Promise<Response> {
  const { runners } = await read(c.env.run, 'runners', {});
  const online = runners.filter((runner) => runner.online);
  const jobs = sum(online, (runner) => runner.jobs);
  const slots = sum(online, (runner) => runner.slots);
  return render(
    c,
    { title: 'Runners', section: 'Runners', busy: jobs > 0 },
    runners.length === 0 ? (
      <Welcome origin={new URL(c.req.url).origin} />
    ) : (
      <>
        <div class="heading">
          <h1>Runners</h1>
          <p class="muted">
            {online.length} online, {jobs} of {counted(slots, 'slot')} in use
          </p>
        </div>
        <div class="runners">
          {[...online, ...runners.filter((runner) => !runner.online)].map((runner) => (
            <Runner runner={runner} />
          ))}
        </div>
      </>
    ),
  );
}

const Welcome: FC<{ origin: string }> = ({ origin }) => (
  <div class="card welcome">
    <h1>No runners yet</h1>
    <p>A runner takes jobs from this Worker and runs the agents on its own machine.</p>
    <ol>
      <li>
        Make a token: <code>sluice token create NAME</code>
      </li>
      <li>
        On that machine, put it in <code>SLUICE_RUNNER_TOKEN</code>.
      </li>
      <li>
        Start it: <code>sluice runner --url {origin}</code>
      </li>
    </ol>
  </div>
);

const Runner: FC<{ runner: RunnerView }> = ({ runner }) => (
  // Runners that share a token share its name.
  <article class="card" id={`runner-${runner.id}`}>
    <header>
      <h2>{runner.name}</h2>
      <Badge tone={runner.online ? 'good' : 'calm'}>{runner.online ? 'online' : 'offline'}</Badge>
    </header>
    <Facts
      of={{
        Slots: [`${runner.jobs} of ${runner.slots} in use`, <Meter used={runner.jobs} of={runner.slots} />],
        Harnesses: runner.harnesses.join(', ') || 'none',
        Sandbox: runner.sandbox,
        Tags: runner.tags.join(', '),
        Owners: runner.owners.join(', '),
        Seen: <Ago at={runner.seenAt} />,
        Id: <code title={runner.id}>{runner.id.slice(0, 8)}</code>,
      }}
    />
    {runner.notices.map((notice) => (
      <p class="notice warn">{notice}</p>
    ))}
  </article>
);
