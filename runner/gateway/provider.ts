// Where a model call really goes, and what the gateway adds to it and keeps out of it.
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';

export interface Provider {
  /** The base URL that the user gave the harness. */
  url: string;
  /** Replaces the job's throw-away key, in whichever header the harness sent that. */
  key?: string;
  /** Sent with every call. */
  headers?: Record<string, string>;
}

/** What a harness is given in place of its providers' addresses and keys. */
export interface GatewayAddress {
  /** Followed by `/NAME`, it is the base URL of the provider with that name. */
  url: string;
  key: string;
}

const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];

/**
 * What the harnesses send. Other headers are dropped, since some proxies take the address of the model from one, and
 * would send the key there. `x-codex-exclude` could have usage left out of the reply.
 */
const PASSED_HEADERS =
  /^(accept|content-type|user-agent|originator|version|(session|thread)[-_]id|http-referer|(anthropic|openai)-beta|anthropic-(version|dangerous-direct-browser-access)|x-(app|title|client-request-id|session-affinity|goog-api-client)|x-(stainless|claude-code|anthropic|openai|gemini|opencode|codex(?!-exclude))-.+)$/;
const PASSED_PARAMETERS = ['beta', 'alt', 'api-version'];

/** The header in which the request has this key, and what stands before it there. */
export function keyHeaderOf(headers: IncomingHttpHeaders, key: string): { name: string; scheme: string } | undefined {
  const forms = KEY_HEADERS.flatMap((name) => ['', 'Bearer '].map((scheme) => ({ name, scheme })));
  return forms.find(({ name, scheme }) => headers[name] === scheme + key);
}

export function headersFor(provider: Provider, given: IncomingHttpHeaders, jobKey: string): OutgoingHttpHeaders {
  const held = keyHeaderOf(given, jobKey);
  const own = Object.entries(provider.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const);
  return {
    ...Object.fromEntries(Object.entries(given).filter(([name]) => PASSED_HEADERS.test(name))),
    ...(held && provider.key !== undefined && { [held.name]: held.scheme + provider.key }),
    ...Object.fromEntries(own),
    // A compressed stream arrives in bursts, and would have to be decoded for its usage anyway.
    'accept-encoding': 'identity',
  };
}

export function addressFor(provider: Provider, path: string, given: URLSearchParams): URL {
  const url = new URL(provider.url);
  url.pathname = url.pathname.replace(/\/*$/, () => path);
  for (const [name, value] of given) {
    if (PASSED_PARAMETERS.includes(name) && !url.searchParams.has(name)) url.searchParams.set(name, value);
  }
  return url;
}

/** Other headers carry plain words, such as a version, that a diff may hold as well. */
const SECRET_NAME = /key|token|auth|secret|password|signature|access|credential|cookie/i;
const SECRET_VALUE = /^(Bearer |Basic |[\w+/=.~-]{32,}$)/i;

/** If there are none, the provider is free to use, like a model on the user's own machine. */
export function secretsOf({ url, key, headers = {} }: Provider): string[] {
  const { password = '', searchParams = [] } = URL.parse(url) ?? {};
  const named = [...Object.entries(headers), ...searchParams].filter(
    ([name, value]) => SECRET_NAME.test(name) || SECRET_VALUE.test(value),
  );
  return [key ?? '', password, ...named.map(([, value]) => value.replace(/^(Bearer|Basic) /i, ''))].filter(Boolean);
}
