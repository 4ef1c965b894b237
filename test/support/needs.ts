import which from 'which';

/** The path of a program that only the slow suites need. Without it the test fails, and says how to get it. */
export function need(program: string, debianPackage = program, path = process.env.PATH): string {
  const found = which.sync(program, { nothrow: true, path });
  if (found) return found;
  throw new Error(
    `This test needs ${program}, which is not installed. On Debian: sudo apt-get install ${debianPackage}`,
  );
}
