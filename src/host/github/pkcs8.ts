const PKCS1 = /-----BEGIN RSA PRIVATE KEY-----(.+)-----END RSA PRIVATE KEY-----/s;

const SEQUENCE = 0x30;
const OCTET_STRING = 0x04;
/** Version 0, then the algorithm: rsaEncryption, without parameters (RFC 5208, section 5). */
const RSA_HEADER = '\x02\x01\x00\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00';

/** A DER element. The length of any RSA key takes two bytes. */
const element = (tag: number, bytes: string): string =>
  String.fromCharCode(tag, 0x82, bytes.length >> 8, bytes.length & 0xff) + bytes;

/** GitHub issues PKCS#1 keys, and WebCrypto reads only PKCS#8: the same bytes behind a header. */
export function toPkcs8(pem: string): string {
  const encoded = PKCS1.exec(pem.replaceAll('\\n', '\n'))?.[1];
  if (encoded === undefined) return pem;
  const wrapped = element(SEQUENCE, RSA_HEADER + element(OCTET_STRING, atob(encoded)));
  return `-----BEGIN PRIVATE KEY-----\n${btoa(wrapped)}\n-----END PRIVATE KEY-----`;
}
