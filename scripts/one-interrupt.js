// A terminal sends Ctrl-C to the whole process group, and npm or relaunch.js then forwards its own copy. To Sluice
// a second Ctrl-C means "cancel running work", so launch.sh preloads this to drop the copy.

/** Longer than forwarding takes, and shorter than a deliberate second press. */
const ECHO_MS = 300;

/** @type {NodeJS.EventEmitter} */
const events = process;
const emit = events.emit.bind(events);
let interruptedAt = -Infinity;

events.emit = (name, ...details) => {
  if (name !== 'SIGINT') return emit(name, ...details);
  if (performance.now() - interruptedAt < ECHO_MS) return true;
  const heard = emit(name, ...details);
  interruptedAt = performance.now();
  return heard;
};
