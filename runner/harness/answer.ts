// Structured answers: the schema that a provider is given, and the check of what comes back.
import stripAnsi from 'strip-ansi';
import * as z from 'zod';
import { clip, oneLine } from '../../src/protocol/text.ts';
import type { Ending } from './harness.ts';
import { jsonOf } from '../system/json.ts';

/** Strict providers refuse keywords beyond these. What the others said is still checked, by `judgeAnswer`. */
const PORTABLE = new Set(['type', 'properties', 'items', 'enum', 'const', 'anyOf', 'description']);

/** `schema` for strict structured output: every object is closed, and every property required. */
export function strictSchema(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _, ...strict } = z.toJSONSchema(schema, {
    override: ({ jsonSchema: node }) => {
      for (const keyword of Object.keys(node)) if (!PORTABLE.has(keyword)) delete node[keyword];
      if (node.properties) Object.assign(node, { required: Object.keys(node.properties), additionalProperties: false });
    },
  });
  return strict;
}

/** The JSON object that a reply ends with: on its last lines, bare or in a code fence. */
export function closingJson(text: string): unknown {
  const body = stripAnsi(text).trimEnd().replace(/```$/, '');
  const starts = [...body.matchAll(/^[ \t]*\{/gm)].slice(-500);
  return starts.map((start) => jsonOf(body.slice(start.index))).find((value) => value !== undefined);
}

export function judgeAnswer(schema: z.ZodType, answer: unknown): Ending {
  if (answer === undefined) return { kind: 'crashed', reason: 'the agent gave no JSON answer' };
  const parsed = schema.safeParse(answer);
  if (parsed.success) return { kind: 'answer', answer: parsed.data };
  return { kind: 'crashed', reason: `malformed answer: ${clip(oneLine(z.prettifyError(parsed.error)), 1000)}` };
}
