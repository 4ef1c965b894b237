// What HTTPS_PROXY, HTTP_PROXY and NO_PROXY say. Every command loads this, so it imports no network code.
import { EXIT, Failure } from './failure.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

/** Each is empty if it is not set. */
export interface ProxySettings {
  http: string;
  https: string;
  noProxy: string;
}

/** Lower case comes first, as it does for git. */
const read = (name: string): string => (process.env[name] || process.env[name.toUpperCase()] || '').trim();

function addressIn(name: string): string {
  const address = read(name);
  return address === '' || address.includes('://') ? address : `http://${address}`;
}

export const usesProxy = (): boolean => read('https_proxy') !== '' || read('http_proxy') !== '';

export function proxySettings(): ProxySettings {
  const http = addressIn('http_proxy');
  // git understands `.example.com` but not `*.example.com`, and `*` only when it stands alone.
  const direct = (read('no_proxy').match(/[^\s,]+/g) ?? []).map((entry) => entry.replace(/^\*\./, '.'));
  const noProxy = direct.includes('*') ? '*' : [...new Set([...direct, ...LOOPBACK])].join(',');
  return { http, https: addressIn('https_proxy') || http, noProxy };
}

/** git, gh and wrangler each read other spellings. Writing all of them alike sends every child the same way. */
export function alignProxyVariables(): void {
  if (!usesProxy()) return;
  const { http, https, noProxy } = proxySettings();
  const addresses = Object.entries({ http_proxy: http, https_proxy: https }).filter(([, address]) => address !== '');
  for (const [name, address] of addresses) {
    // A bare / ? or # ends the host early, and programs would print the password as if it were the host.
    if (URL.canParse(address) && !/:\/\/.*[/?#].*@/.test(address)) write(name, address);
    else throw malformed(name);
  }
  write('no_proxy', noProxy);
}

/** For a server on this machine, which may listen on another address than loopback. */
export function exemptFromProxy(url: string): void {
  if (!usesProxy()) return;
  write('no_proxy', `${read('no_proxy')},${new URL(url).hostname}`);
  write('no_proxy', proxySettings().noProxy);
}

/** The password alone, and with what stands around it, which is safe to redact even if the password is a plain word. */
export function proxySecrets(): string[] {
  const { unescape } = process.getBuiltinModule('node:querystring');
  const { http, https } = proxySettings();
  return [http, https].flatMap((address) => {
    const [whole, password] = /(?<=:\/\/)[^:]*:(.+)@[^/]*/.exec(address) ?? [];
    return whole && password ? [whole, password, unescape(password)] : [];
  });
}

function write(name: string, value: string): void {
  process.env[name] = process.env[name.toUpperCase()] = value;
}

function malformed(name: string): Failure {
  return new Failure(
    `${name.toUpperCase()} is not an address. Write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, ` +
      'with / ? and # in the password as %2F, %3F and %23.',
    EXIT.usage,
  );
}
