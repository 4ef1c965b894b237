import type { DatabaseSync } from 'node:sqlite';

/** Opens a database without the warning that Node 22 prints when it loads `node:sqlite`. */
export function openDatabase(path: string, { readOnly = false } = {}): DatabaseSync {
  const emitWarning = process.emitWarning.bind(process);
  process.emitWarning = () => {};
  try {
    return new (process.getBuiltinModule('node:sqlite').DatabaseSync)(path, { readOnly });
  } finally {
    process.emitWarning = emitWarning;
  }
}
