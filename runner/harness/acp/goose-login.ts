// goose's provider and key on this machine.
import { join } from 'node:path';
import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import type { GatewayAddress } from '../../gateway/provider.ts';
import { baseUrlAt, hostsOf, type Login, NO_LOGIN, readSettings, variables } from '../login.ts';
import { addressesIn, configHome, keysIn, KNOWN_PROVIDERS, prefixOf, providerVariables } from './providers.ts';

const KEEP_PATH = 'export PATH="${SANDBOX_PATH:-$PATH}"\n';
/**
 * `OPENAI_BASE_PATH` is a call's whole path. The gateway knows only its end, and takes the rest as part of the address.
 * goose's own default is left alone, since it means "whichever API suits the model".
 */
const BASE_PATH = /^\/?(?!v1\/chat\/)(.+\/)(chat\/completions|responses)$/;

const Table = z.record(z.string(), z.unknown());

export function gooseLogin(gateway: GatewayAddress): Login {
  const read = (file: string): Record<string, unknown> =>
    readSettings(join(configHome(), 'goose', file), parseYaml, Table);
  const known = { ...read('config.yaml'), ...read('secrets.yaml'), ...variables(/./) };
  const own = variables(/^GOOSE_(PROVIDER|MODEL|MODE|TEMPERATURE|CONTEXT_LIMIT)$/, known);
  const name = own.GOOSE_PROVIDER;
  if (!name) return refusal('goose has no provider. Run `goose configure`, or set GOOSE_PROVIDER and GOOSE_MODEL.');

  const prefix = prefixOf(name);
  const given = providerVariables(name, known);
  const login: Login = {
    ...NO_LOGIN,
    env: { ...own, ...given, GOOSE_DISABLE_KEYRING: '1', GOOSE_TELEMETRY_ENABLED: 'false' },
    files: { '.profile': KEEP_PATH, '.zprofile': KEEP_PATH },
    variables: Object.keys({ ...own, ...given }),
  };
  const keys = keysIn(given);
  const [key] = Object.values(keys);
  const addresses = addressesIn(given);
  const usual = KNOWN_PROVIDERS[name]?.host;
  const hasAddress = Object.keys(addresses).length > 0;
  if (key === undefined) {
    const keyless = `goose is not logged in: its keyring is out of the sandbox's reach. Set ${prefix}_API_KEY.`;
    return usual && !hasAddress ? refusal(keyless) : { ...login, hosts: hostsOf(Object.values(addresses)) };
  }
  if (!hasAddress && usual) addresses[`${prefix}_HOST`] = usual;
  else if (!hasAddress) {
    const remedy = 'Use GOOSE_PROVIDER=openai, with its address in OPENAI_HOST and its key in OPENAI_API_KEY.';
    return {
      ...refusal(`Sluice cannot keep the key of goose's ${name} provider from the agent. ${remedy}`),
      secrets: [key],
    };
  }

  const [, folder, call] = BASE_PATH.exec(given[`${prefix}_BASE_PATH`] ?? '') ?? [];
  if (call) login.env[`${prefix}_BASE_PATH`] = call;
  for (const variable of Object.keys(keys)) login.env[variable] = gateway.key;
  const providers = Object.entries(addresses).map(([variable, url]) => {
    login.env[variable] = baseUrlAt(gateway, variable);
    return [variable, { url: folder ? url.replace(/\/*$/, () => `/${folder}`) : url, key }] as const;
  });
  return { ...login, providers: Object.fromEntries(providers) };
}

const refusal = (problem: string): Login => ({ ...NO_LOGIN, problem });
