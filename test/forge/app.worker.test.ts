import { openHost } from './host.ts';
import { expect, test } from 'vitest';

const RSA = {
  name: 'RSASSA-PKCS1-v1_5',
  hash: 'SHA-256',
  modulusLength: 2048,
  publicExponent: new Uint8Array([1, 0, 1]),
};
/** What PKCS#8 puts before the PKCS#1 bytes of a key of this size. */
const HEADER_BYTES = 26;

test.each(['\n', '\r\n', '\\n'])(
  'signs with a PKCS#1 key, which WebCrypto cannot read, whose lines end in %j',
  async (newline) => {
    const { privateKey, publicKey } = (await crypto.subtle.generateKey(RSA, true, ['sign', 'verify'])) as CryptoKeyPair;
    const pkcs1 = new Uint8Array((await crypto.subtle.exportKey('pkcs8', privateKey)) as ArrayBuffer).slice(
      HEADER_BYTES,
    );
    const lines = btoa(String.fromCharCode(...pkcs1)).match(/.{1,64}/g)!;
    const pem = ['-----BEGIN RSA PRIVATE KEY-----', ...lines, '-----END RSA PRIVATE KEY-----', ''].join(newline);

    let jwt = '';
    const fetch = async (input, init) => {
      jwt = new Request(input, init).headers.get('authorization')!.replace('Bearer ', '');
      return Response.json({ slug: 'sluice', owner: { login: 'acme' } });
    };
    await openHost({
      kind: 'github',
      origin: 'https://github.com',
      credential: { appId: '7', privateKey: pem },
      fetch,
    }).identity();

    const [header, claims, signature] = jwt.replaceAll('-', '+').replaceAll('_', '/').split('.');
    const signed = new TextEncoder().encode(jwt.slice(0, header!.length + 1 + claims!.length));
    const bytes = Uint8Array.from(atob(signature!), (char) => char.charCodeAt(0));
    expect(await crypto.subtle.verify(RSA, publicKey, bytes, signed)).toBe(true);
  },
);
