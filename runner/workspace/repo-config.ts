// .sluice.toml: how a repository builds.
import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { ScopeSettings } from '../../src/protocol/settings.ts';
import { check, inFile } from '../system/validate.ts';
import { EXIT, Failure } from '../system/failure.ts';
import { Service } from '../sandbox/services.ts';

export const REPO_CONFIG = '.sluice.toml';

const Pattern = z
  .string()
  .trim()
  .min(1)
  .max(500)
  .refine((pattern) => !pattern.startsWith('!'), 'a pattern can only add protection, so it cannot begin with "!"');

export const RepoConfig = z.strictObject({
  setup: ScopeSettings.shape.setup,
  verify: ScopeSettings.shape.verify,
  services: z.array(Service).max(10).default([]).describe('Programs that run beside the job, such as a database'),
  protected_paths: z.array(Pattern).max(200).default([]).describe('More paths whose change a person must approve'),
});
export type RepoConfig = z.infer<typeof RepoConfig>;

export function parseRepoConfig(text: string): RepoConfig {
  try {
    return check(RepoConfig, parse(text), (at) => inFile(REPO_CONFIG, at));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new Failure(`${REPO_CONFIG}:${error.line}:${error.column}: ${error.message.trimEnd()}`, EXIT.usage);
  }
}
