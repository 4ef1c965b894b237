import type { Command } from 'commander';
import * as z from 'zod';
import type { EventView } from '../../../src/protocol/views.ts';
import { addFlags, parseFlags } from '../config/flags.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { CSV_HEADER, csvRows, laterPulls, type LaterPulls } from '../audit-csv.ts';
import { examples, optionsOf } from '../command.ts';
import { eventPages } from '../paging.ts';
import { write } from '../terminal/output.ts';
import { printableJson } from '../terminal/text.ts';
import { withWorker } from '../worker.ts';

const ExportFlags = z.object({
  format: z
    .enum(['jsonl', 'csv'])
    .optional()
    .describe("JSON Lines by default, or backlog.csv's pipe-separated columns"),
  all: z.boolean().default(false).describe('Every event, not only stage exits'),
});

interface Format {
  head: string;
  page: (events: EventView[], isFirst: boolean, pulls?: LaterPulls) => string;
  foot: string;
}

// Written page by page, so that a log of any length takes little memory.
const FORMATS = {
  csv: { head: CSV_HEADER, page: (events, _isFirst, pulls) => csvRows(events, pulls), foot: '' },
  jsonl: { head: '', page: (events) => events.map((event) => `${printableJson(event)}\n`).join(''), foot: '' },
  json: {
    head: '{"events":[',
    page: (events, isFirst) => (isFirst ? '' : ',') + events.map((event) => `\n${printableJson(event)}`).join(','),
    foot: '\n]}\n',
  },
} satisfies Record<string, Format>;

export function define(command: Command): void {
  command.argument('[scope]', 'Only this scope');
  addFlags(command, ExportFlags);
  examples(command, {
    'sluice export > audit.jsonl': 'One line of JSON for each stage exit',
    'sluice export --format csv > backlog.csv': 'The same for a spreadsheet',
  });
  command.action((scope: string | undefined) => {
    const options = optionsOf(command);
    const { format, all } = parseFlags(ExportFlags, options);
    if (options.json && format) throw new Failure('Pass --json or --format, not both.', EXIT.usage);
    const { head, page, foot }: Format = FORMATS[options.json ? 'json' : (format ?? 'jsonl')];
    return withWorker(options, async ({ client }) => {
      // A mistyped scope must be an error, not an empty log.
      if (scope !== undefined) await client('status', { scope });
      const pulls = format === 'csv' ? await laterPulls(eventPages(client, { scope })) : undefined;
      let isFirst = true;
      for await (const events of eventPages(client, { scope, exits: !all })) {
        await write((isFirst ? head : '') + page(events, isFirst, pulls));
        isFirst = false;
      }
      await write((isFirst ? head : '') + foot);
    });
  });
}
