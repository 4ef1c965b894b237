// Holds requests to the description that a Gitea server gives of itself.
import { expect } from 'vitest';

// The adapter sends a page size with every list, and these two lists take none.
const UNPAGED = /\/(comments|assignees)$/;

export async function fetchCheckedBySwagger(origin: string) {
  const { paths, definitions } = await (await fetch(`${origin}/swagger.v1.json`)).json();
  const routes = Object.keys(paths)
    .sort((a, b) => a.split('{').length - b.split('{').length)
    .map((path) => ({ path, pattern: new RegExp(`^/api/v1${path.replace(/\{\w+\}/g, '[^/]+')}$`) }));

  return (input, init) => {
    const { pathname, searchParams } = new URL(input);
    const method = init.method.toLowerCase();
    const route = routes.find(({ path, pattern }) => pattern.test(pathname) && paths[path][method]);
    expect(route, `${method} ${pathname}`).toBeDefined();
    const { parameters = [] } = paths[route!.path][method];

    for (const [name, value] of searchParams) {
      if (name === 'limit' && UNPAGED.test(pathname)) continue;
      const declared = parameters.find((each) => each.in === 'query' && each.name === name);
      expect(declared, `${name} in ${pathname}`).toBeDefined();
      if (declared.enum) expect(declared.enum).toContain(value);
    }
    if (init.body) {
      const { properties, required = [] } =
        definitions[
          parameters
            .find((each) => each.in === 'body')
            .schema.$ref.split('/')
            .at(-1)
        ];
      const sent = Object.keys(JSON.parse(init.body));
      expect(Object.keys(properties)).toEqual(expect.arrayContaining(sent));
      expect(sent).toEqual(expect.arrayContaining(required));
    }
    return fetch(input, init);
  };
}
