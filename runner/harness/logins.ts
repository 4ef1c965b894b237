// Reads each harness's login afresh, so that a job gets the newest token.
import { messageOf } from '../../src/protocol/text.ts';
import type { HarnessName } from '../../src/protocol/vocabulary.ts';
import { geminiLogin, gooseLogin, opencodeLogin } from './acp/logins.ts';
import { claudeLogin } from './claude/login.ts';
import { codexLogin } from './codex/login.ts';
import { type Login, NO_LOGIN } from './login.ts';

const READERS: Record<HarnessName, () => Login> = {
  claude: claudeLogin,
  codex: codexLogin,
  goose: gooseLogin,
  opencode: opencodeLogin,
  gemini: geminiLogin,
  acp: () => NO_LOGIN,
  command: () => NO_LOGIN,
};

/** Every secret that this process has read. A token that the user has since renewed is still a secret. */
export const secretsSeen = new Set<string>();

export function loginOf(harness: HarnessName): Login {
  try {
    const login = READERS[harness]();
    for (const secret of login.secrets) secretsSeen.add(secret);
    return login;
  } catch (error) {
    return { ...NO_LOGIN, problem: messageOf(error) };
  }
}
