// Regenerates extract.json: the part of GitHub's OpenAPI description that the stand-in has routes for.
//   npm pack @octokit/openapi@24.0.0 && tar xzf octokit-openapi-24.0.0.tgz package/generated/api.github.com.json
//   node test/support/github/openapi/extract.ts package/generated/api.github.com.json
import { readFileSync, writeFileSync } from 'node:fs';
import { routes } from '../routes/index.ts';

const KEYWORDS = new Set(
  'type format enum required nullable pattern minimum maximum minLength maxLength minItems maxItems'.split(' '),
);

const source = JSON.parse(readFileSync(process.argv[2]!, 'utf8'));
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
const resolve = (node) =>
  node.$ref
    ? node.$ref
        .split('/')
        .slice(1)
        .reduce((at, key) => at[key], source)
    : node;
const schemas = {};

// The description wants an installation's account to be a user and an enterprise at once; it is one or the other.
const { account } = source.components.schemas.installation.properties;
account.anyOf = account.allOf;
delete account.allOf;

// A branch's rule is two objects in one. Replies are held to closed schemas, and each half would refuse the other's fields.
const rule = source.components.schemas['repository-rule-detailed'];
rule.oneOf = rule.oneOf.map(({ allOf }) => {
  const [own, origin] = allOf.map(resolve);
  return { ...own, properties: { ...own.properties, ...origin.properties } };
});

/** Drops prose and examples, and spells OpenAPI's `nullable` the way that Ajv needs it. */
function compact(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split('/').at(-1);
    if (!(name in schemas)) Object.assign((schemas[name] = {}), compact(resolve(schema)));
    return { $ref: name };
  }
  const kept = Object.fromEntries(Object.entries(schema).filter(([key]) => KEYWORDS.has(key)));
  if (schema.properties) kept.properties = mapValues(schema.properties, compact);
  if (schema.items) kept.items = compact(schema.items);
  const extra = schema.additionalProperties;
  if (extra !== undefined) kept.additionalProperties = typeof extra === 'object' ? compact(extra) : extra;
  for (const key of ['allOf', 'anyOf', 'oneOf']) if (schema[key]) kept[key] = schema[key].map(compact);
  if (schema.nullable && schema.enum && !schema.enum.includes(null)) kept.enum = [...schema.enum, null];
  if (schema.type) return kept;
  delete kept.nullable;
  return schema.nullable ? { anyOf: [{ type: 'null' }, kept] } : kept;
}

function bodyOf(holder) {
  const schema = holder && resolve(holder).content?.['application/json']?.schema;
  return schema ? compact(schema) : null;
}

const operations = {};
for (const [path, methods] of Object.entries<object>(source.paths)) {
  for (const [method, { operationId, parameters = [], requestBody, responses }] of Object.entries(methods)) {
    if (!(operationId in routes)) continue;
    const properties = Object.fromEntries(parameters.map(resolve).map(({ name, schema }) => [name, compact(schema)]));
    operations[operationId] = {
      method: method.toUpperCase(),
      path,
      parameters: { type: 'object', properties },
      body: bodyOf(requestBody),
      responses: mapValues(responses, bodyOf),
    };
  }
}

const lines = (object) =>
  Object.entries(object)
    .map(([key, value]) => `"${key}":${JSON.stringify(value)}`)
    .join(',\n');
const credit = `${source.info.title} ${source.info.version}, from @octokit/openapi. See LICENSE beside this file.`;
writeFileSync(
  new URL('extract.json', import.meta.url),
  `{"source":"${credit}",\n"operations":{\n${lines(operations)}},\n"schemas":{\n${lines(schemas)}}}\n`,
);
