// What a job sees of the operating system: its programs, libraries and public configuration, and nothing by default.
import { globSync, readFileSync } from 'node:fs';

const PROGRAMS = '{bin,sbin,lib,lib32,lib64,libx32,libexec,include,share,games}';

const LINUX = [
  `/${PROGRAMS}`,
  `/usr/${PROGRAMS}`,
  `/usr/local/${PROGRAMS}`,
  '/usr/{*-linux*,*-mingw32,*-eabi,local/cuda*}',
  '/{nix,gnu}/store',
  '/var/{cache/fontconfig,lib/gems,lib/ghc,lib/texmf,lib/ca-certificates}',
  // Runtimes size their heaps and thread pools by these.
  '/sys/{devices/system/cpu,devices/system/node,fs/cgroup,kernel/mm}',
];

const MAC = [
  '/{bin,sbin,dev}',
  `/usr/${PROGRAMS}`,
  `/usr/local/${PROGRAMS}`,
  // Not all of /System: the user's own volume is mounted in it.
  '/System/{Library,Cryptexes,iOSSupport,Volumes/Preboot/Cryptexes}',
  '/Library/{Apple,Developer,Fonts,Frameworks,Java,Perl,Python,Ruby}',
  '/Library/Preferences/{.GlobalPreferences,com.apple.dt.Xcode}.plist',
  '/Applications/Xcode*.app',
  '/nix/store',
  '/private/var/{select,db/dyld,db/timezone,db/xcode_select_link}',
];

/** By name, since /etc also holds passwords and keys, which a runner that is root could all read. */
const ETC = [
  '{passwd,group,nsswitch.conf,shells,hostname,hosts,host.conf,resolv.conf,gai.conf,networks,protocols,services}',
  '{localtime,timezone,locale.alias,locale.conf,*-release,debian_version,mime.types,magic,terminfo,inputrc,fonts}',
  '{ld.so.*,ld-musl-*,alternatives,ca-certificates,crypto-policies,gnutls}',
  '{ssl,pki/tls}/{certs,cert.pem,ca-bundle.pem,openssl.cnf}',
  'pki/{ca-trust,java}',
  '{java,java-[0-9]*,.java,maven/m2.conf,maven/logging,python3,python3.*,perl,php,R,mono,dotnet,clang,texmf}',
  '{ImageMagick-[0-9],chromium,chromium.d}',
].map((pattern) => `/etc/${pattern}`);

/** Settings that tools should follow, such as a registry's address, but which may come with a password. */
const SETTINGS = [
  '/{etc,usr/etc,usr/local/etc,opt/homebrew/etc}/{gitconfig,npmrc,gemrc}',
  '/etc/{pip.conf,xdg/pip/pip.conf,uv/uv.toml,conda/.condarc,maven/settings.xml}',
  '/etc/{claude-code/managed-settings.json,codex/*.toml}',
  '/Library/Application Support/ClaudeCode/managed-settings.json',
];

const COMMENTS = /<!--[^]*?-->|^\s*[#;].*/gm;
/** A login in an address, or a setting that is named like a credential and has a value. */
const CREDENTIAL =
  /https?:\/\/[^\s/]*@|(_auth|authorization|extraheader|password|passphrase|secret|token|(api|access).?key)["']?\s*[=:>]\s*\S/i;

export const holdsCredential = (settings: string): boolean => CREDENTIAL.test(settings.replaceAll(COMMENTS, ''));

export function systemPaths(): string[] {
  return [
    ...globSync([...(process.platform === 'darwin' ? MAC : LINUX), ...ETC]),
    ...globSync(SETTINGS).filter(isPublic),
  ];
}

function isPublic(file: string): boolean {
  try {
    return !holdsCredential(readFileSync(file, 'utf8'));
  } catch {
    return false;
  }
}
