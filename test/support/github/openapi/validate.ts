import { Ajv } from 'ajv';
import formats from 'ajv-formats';
import { schemas, type Operation, type Schema } from './description.ts';

/** Forbids fields that the description does not list, so that a misspelt one cannot pass as an absent one. */
function closed(schema: Schema): Schema {
  const { properties, items, oneOf, allOf, ...rest } = schema;
  return {
    ...rest,
    ...(items && { items: closed(items) }),
    // The alternatives in the description overlap, so several may match.
    ...(oneOf && { anyOf: oneOf.map(closed) }),
    ...(allOf && { allOf }),
    ...(properties && {
      additionalProperties: rest.additionalProperties ?? false,
      properties: Object.fromEntries(Object.entries(properties).map(([name, each]) => [name, closed(each)])),
    }),
  };
}

function checker(coerceTypes: boolean) {
  const ajv = new Ajv({
    strict: false,
    logger: false,
    validateSchema: false,
    inlineRefs: false,
    coerceTypes,
    code: { optimize: false },
  });
  formats(ajv);
  for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(closed(schema), name);
  const compiled = new Map<Schema, ReturnType<Ajv['compile']>>();
  return (what: string, schema: Schema, value: unknown) => {
    const check = compiled.get(schema) ?? compiled.set(schema, ajv.compile(closed(schema))).get(schema)!;
    if (check(value)) return;
    const faults = check.errors!.map(
      (error) => `${error.instancePath} ${error.message} ${JSON.stringify(error.params)}`,
    );
    throw new Error(`${what} breaks GitHub's description: ${faults.join('; ')}`);
  };
}

const checkJson = checker(false);
const checkText = checker(true);

export function validateRequest(operation: Operation, params: object, body: unknown) {
  checkText('A parameter', operation.parameters, { ...params });
  if (operation.body) checkJson('The request', operation.body, body ?? {});
  else if (body !== undefined) throw new Error('This operation takes no body.');
}

/** The description lists few of the errors that GitHub sends, so only successes are held to it. */
export function validateReply(operation: Operation, status: number, json: unknown) {
  const schema = operation.responses[status];
  if (schema === undefined) throw new Error(`GitHub's description has no ${status} reply here.`);
  if (schema) checkJson('The reply', schema, json);
}
