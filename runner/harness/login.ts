// What a harness takes from this machine: its provider's settings and credentials, and nothing else of the user's.
import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import type { GatewayAddress, Provider } from '../gateway/provider.ts';
import { Failure } from '../system/failure.ts';

export interface Login {
  /** For the harness's process alone. */
  env: Record<string, string>;
  /** Settings for the scratch home, by their paths in it. */
  files: Record<string, string>;
  /** Providers that take a key, by their names at the gateway. Their keys and addresses stay out of the sandbox. */
  providers: Record<string, Provider>;
  /** Hosts that the harness reaches by itself, with a subscription or with no key at all. */
  hosts: string[];
  /** Credentials beside those of `providers`. */
  secrets: string[];
  /** The names of the variables that it may have been read from. */
  variables: string[];
  subscription: boolean;
  /** Set when it is plain, without asking the harness, that there is no login to use. Names the remedy. */
  problem: string | null;
}

export const NO_LOGIN: Login = {
  env: {},
  files: {},
  providers: {},
  hosts: [],
  secrets: [],
  variables: [],
  subscription: false,
  problem: null,
};

/** The base URL that a harness is given for one of `Login.providers`. */
export const baseUrlAt = (gateway: GatewayAddress, provider: string): string => `${gateway.url}/${provider}`;

/** The non-empty variables whose names match. */
export function variables(names: RegExp, from: Record<string, unknown> = process.env): Record<string, string> {
  const isSet = (value: unknown): boolean => ['string', 'number', 'boolean'].includes(typeof value) && value !== '';
  const found = Object.entries(from).filter(([name, value]) => names.test(name) && isSet(value));
  return Object.fromEntries(found.map(([name, value]) => [name, String(value).trim()]));
}

export const secretsIn = (env: Record<string, string>): string[] =>
  Object.values(variables(/KEY$|TOKEN$|BEARER|SECRET/, env));

/** The `host` or `host:port` of each address. */
export const hostsOf = (addresses: (string | undefined)[]): string[] =>
  addresses.flatMap((address) => URL.parse(address ?? '')?.host || []);

/** One of the user's files, or what `schema` makes of `{}` if it is missing. */
export function readSettings<T>(path: string, parse: (text: string) => unknown, schema: z.ZodType<T>): T {
  return parseSettings(path, () => (existsSync(path) ? readFileSync(path, 'utf8') : ''), parse, schema);
}

export function parseSettings<T>(
  source: string,
  read: () => string,
  parse: (text: string) => unknown,
  schema: z.ZodType<T>,
): T {
  try {
    const text = read().replace(/^\uFEFF/, '');
    return schema.parse((text.trim() ? parse(text) : null) ?? {});
  } catch (error) {
    // A parser's message quotes the file, which may hold a credential.
    const why = error instanceof z.ZodError ? z.prettifyError(error) : 'it is unreadable or its syntax is wrong';
    throw new Failure(`cannot use ${source}: ${why}`);
  }
}
