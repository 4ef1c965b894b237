/** The program that a shell command starts with, if it is a plain name or an absolute path. */
export function programOf(command: string | undefined): string | null {
  return /^(\w[\w.+-]*|\/[\w./@+-]+)(?:\s|$)/.exec(command ?? '')?.[1] ?? null;
}
