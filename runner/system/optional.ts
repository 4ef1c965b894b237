import { createRequire } from 'node:module';
import { Failure } from './failure.ts';

/** The path of a file in a package that `--omit=optional` leaves out. `purpose` starts the sentence that says so. */
export function resolveOptional(specifier: string, purpose: string): string {
  try {
    return createRequire(import.meta.url).resolve(specifier);
  } catch {
    const [name] = specifier.split('/');
    throw new Failure(
      `${purpose} needs ${name}, which is not installed. Install Sluice again, on Node 22.19 or later and without --omit=optional.`,
    );
  }
}
