// A service is one line, `/bin/sh SCRIPT`, in the dialect of the platform's service manager.
import { join } from 'node:path';
import { EXIT, Failure } from '../../system/failure.ts';
import { quote } from '../../sandbox/environment.ts';

const UNIT = 'sluice-runner.service';
const LABEL = 'sluice.runner';
const RESTART_SECONDS = 30;

export interface Unit {
  path: string;
  text: string;
  /** Starts the service, or restarts it with new settings. */
  start: string[];
  logs: string;
}

export interface Place {
  home: string;
  configHome: string;
  script: string;
  logFile: string;
}

export function unitFor(platform: NodeJS.Platform, place: Place): Unit {
  if (platform === 'linux') return systemd(place);
  if (platform === 'darwin') return launchd(place);
  throw new Failure(`A runner can be installed on Linux and macOS, not ${platform}. Run \`sluice runner\` yourself.`);
}

/** systemd takes C escapes inside quotes, and expands `%` and `$` even there. */
const word = (text: string): string => JSON.stringify(text).replace(/[%$]/g, '$&$&');

const systemd = ({ configHome, script }: Place): Unit => ({
  path: join(configHome, 'systemd/user', UNIT),
  text: `[Unit]
Description=Sluice runner

[Service]
ExecStart=/bin/sh ${word(script)}
Restart=on-failure
RestartSec=${RESTART_SECONDS}
RestartPreventExitStatus=${EXIT.usage}
# Jobs outlive the runner, and the next one adopts them.
KillMode=process
# One agent that runs out of memory is no reason to stop.
OOMPolicy=continue

[Install]
WantedBy=default.target
`,
  start: [
    'systemctl --user daemon-reload',
    `systemctl --user enable ${UNIT}`,
    `systemctl --user restart ${UNIT}`,
    'loginctl enable-linger  # keeps it running while you are logged out',
  ],
  logs: `journalctl --user --unit ${UNIT} --follow`,
});

const xml = (text: string): string =>
  `<string>${text.replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`)}</string>`;

function launchd({ home, script, logFile }: Place): Unit {
  const path = join(home, 'Library/LaunchAgents', `${LABEL}.plist`);
  return {
    path,
    text: `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${xml(LABEL)}
  <key>ProgramArguments</key><array>${xml('/bin/sh')}${xml(script)}</array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>${RESTART_SECONDS}</integer>
  <!-- Jobs outlive the runner, and the next one adopts them. -->
  <key>AbandonProcessGroup</key><true/>
  <!-- Otherwise builds and tests are throttled. -->
  <key>ProcessType</key>${xml('Interactive')}
  <key>StandardErrorPath</key>${xml(logFile)}
</dict>
</plist>
`,
    start: [
      `launchctl bootout gui/$(id -u)/${LABEL}  # only if it is running already`,
      `launchctl bootstrap gui/$(id -u) ${quote(path)}`,
    ],
    logs: `tail -f ${quote(logFile)}`,
  };
}
