import * as z from 'zod';
import { type Endpoint, endpoints } from '../protocol/endpoints.ts';
import { PROTOCOL_HEADER, PROTOCOL_VERSION } from '../protocol/job.ts';
import { RefusalBody } from '../protocol/refusal.ts';

function schemaOf(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.JSONSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

const asJson = (schema: object): object => ({ content: { 'application/json': { schema } } });

function operation(operationId: string, { method, path, role, summary, input, output, status }: Endpoint): object {
  const { properties = {}, required = [] } = schemaOf(input, 'input');
  const inPath = (name: string): boolean => path.includes(`{${name}}`);
  const { parameters = [], body = [] } = Object.groupBy(Object.entries(properties), ([name]) =>
    inPath(name) || method === 'get' ? 'parameters' : 'body',
  );
  const bodySchema = {
    type: 'object',
    properties: Object.fromEntries(body),
    required: required.filter((name) => !inPath(name)),
  };
  return {
    operationId,
    summary,
    tags: [role],
    security: [{ [role]: [] }],
    parameters: [
      ...parameters.map(([name, schema]) => ({
        name,
        in: inPath(name) ? 'path' : 'query',
        required: inPath(name) || required.includes(name),
        schema,
      })),
      { name: PROTOCOL_HEADER, in: 'header', required: role === 'runner', schema: { const: PROTOCOL_VERSION } },
    ],
    ...(body.length > 0 && { requestBody: { required: true, ...asJson(bodySchema) } }),
    responses: {
      [status ?? 200]: { description: 'Done', ...asJson(schemaOf(output, 'output')) },
      default: { description: 'Refused', ...asJson(schemaOf(RefusalBody, 'output')) },
    },
  };
}

export function openApi(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, endpoint] of Object.entries(endpoints))
    (paths[endpoint.path] ??= {})[endpoint.method] = operation(name, endpoint);
  const bearer = { type: 'http', scheme: 'bearer' };
  return {
    openapi: '3.1.0',
    info: { title: 'Sluice', version: String(PROTOCOL_VERSION) },
    paths,
    components: { securitySchemes: { admin: bearer, runner: bearer } },
  };
}
