import { EXIT, Failure } from '../system/failure.ts';

/** A Worker's address. A wrong one is not repeated in the message, since it may hold a password. */
export function checkedUrl(text: string, source: string): string {
  const url = URL.parse(text.trim());
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return text.trim();
  throw new Failure(`${source} must be the Worker's address, such as https://sluice.example.com`, EXIT.usage);
}
