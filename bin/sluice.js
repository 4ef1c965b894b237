#!/usr/bin/env node
// Until the version is known, nothing here may need a recent Node.
import module from 'node:module';
import { fileURLToPath } from 'node:url';

const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);

if (major > 22 || (major === 22 && minor >= 19)) {
  module.enableCompileCache(fileURLToPath(new URL('../node_modules/.cache/sluice', import.meta.url)));
  await import(new URL('../dist/cli.js', import.meta.url).href);
} else {
  await import('../scripts/relaunch.js');
}
