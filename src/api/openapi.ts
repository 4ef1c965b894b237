// Describes the table of endpoints as OpenAPI.
import { OpenApiGeneratorV31, OpenAPIRegistry, type RouteConfig } from '@asteasolutions/zod-to-openapi';
import * as z from 'zod';
import { type Endpoint, endpoints } from '../protocol/endpoints.ts';
import { OLDEST_PROTOCOL_VERSION, PROTOCOL_HEADER, PROTOCOL_VERSION } from '../protocol/job.ts';
import { RefusalBody } from '../protocol/refusal.ts';

const asJson = (schema: z.ZodType): { content: Record<string, { schema: z.ZodType }> } => ({
  content: { 'application/json': { schema } },
});

function routeOf(operationId: string, { method, path, role, summary, input, output, status }: Endpoint): RouteConfig {
  const where = (name: string): string => (path.includes(`{${name}}`) ? 'params' : method === 'get' ? 'query' : 'body');
  const fields = Object.groupBy(Object.entries(input.shape), ([name]) => where(name));
  const [params, query, body] = ['params', 'query', 'body'].map(
    (part) => fields[part] && z.object(Object.fromEntries(fields[part])),
  );
  const version = z.int().min(OLDEST_PROTOCOL_VERSION).max(PROTOCOL_VERSION);
  const headers = z.object({ [PROTOCOL_HEADER]: role === 'runner' ? version : version.optional() });
  return {
    operationId,
    method,
    path,
    summary,
    tags: [role],
    security: [{ [role]: [] }],
    request: { params, query, headers, body: body && { required: true, ...asJson(body) } },
    responses: {
      [status ?? 200]: { description: 'Done', ...asJson(output) },
      default: { description: 'Refused', ...asJson(RefusalBody) },
    },
  };
}

export function openApi(): object {
  const registry = new OpenAPIRegistry();
  for (const role of ['admin', 'runner'])
    registry.registerComponent('securitySchemes', role, { type: 'http', scheme: 'bearer' });
  for (const [name, endpoint] of Object.entries(endpoints)) registry.registerPath(routeOf(name, endpoint));
  const info = { title: 'Sluice', version: String(PROTOCOL_VERSION) };
  return new OpenApiGeneratorV31(registry.definitions).generateDocument({ openapi: '3.1.0', info });
}
