// Keeps the page current: fetches it again, and changes only the nodes that differ.
const SECOND = 1000;
const BUSY_MS = 10 * SECOND;
const QUIET_MS = 30 * SECOND;
/** A tab left open all day makes 1,440 requests. */
const UNATTENDED_MS = 60 * SECOND;
const ATTENTION_MS = 10 * 60 * SECOND;
const LOG_CHARACTERS = 400_000;

const toggle = document.querySelector('#live');
let paused = false;
let failing = false;
let fetching = false;
let touchedAt = Date.now();
let timer;

const currentLog = () => document.querySelector('[data-after]');

function delay() {
  if (failing || Date.now() - touchedAt > ATTENTION_MS) return UNATTENDED_MS;
  if (currentLog()?.hasAttribute('data-behind')) return SECOND;
  return document.querySelector('main').hasAttribute('data-busy') ? BUSY_MS : QUIET_MS;
}

function schedule() {
  clearTimeout(timer);
  toggle.textContent = toggle.dataset.state = paused ? 'Paused' : failing ? 'Offline' : 'Live';
  if (!paused && !document.hidden) timer = setTimeout(refresh, delay());
}

/** An update could take away the issue whose form is open, or the text that is being copied. */
const isInUse = () => document.querySelector(':popover-open') !== null || getSelection().toString() !== '';

async function refresh() {
  if (fetching) return;
  if (!paused && !document.hidden && !isInUse()) {
    fetching = true;
    failing = await update().then(
      () => false,
      () => true,
    );
    fetching = false;
  }
  schedule();
}

async function update() {
  const url = new URL(location.href);
  if (currentLog()) url.searchParams.set('after', currentLog().dataset.after);
  const response = await fetch(url, { headers: { 'sluice-live': '1' }, signal: AbortSignal.timeout(QUIET_MS) });
  // The session has ended.
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  if (isInUse()) return;

  const focused = document.activeElement;
  const shown = currentLog();
  localize(page);
  document.title = page.title;
  morph(document.querySelector('main'), page.querySelector('main'));
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  if (currentLog() !== shown) showLogEnd();
}

function morph(node, next) {
  if (!(node instanceof Element)) {
    if (node.data !== next.data) node.data = next.data;
    return;
  }
  // Whether a section is open is the reader's choice.
  for (const name of new Set([...node.getAttributeNames(), ...next.getAttributeNames()])) {
    if (name === 'open' || node.getAttribute(name) === next.getAttribute(name)) continue;
    if (next.hasAttribute(name)) node.setAttribute(name, next.getAttribute(name));
    else node.removeAttribute(name);
  }
  if (node.hasAttribute('data-after')) extendLog(node, next.textContent);
  else morphChildren(node, Array.from(next.childNodes));
}

function morphChildren(parent, wanted) {
  const spare = new Set(parent.childNodes);
  const children = wanted.map((next) => {
    const twin = [...spare].find((node) => node.nodeName === next.nodeName && node.id === next.id);
    if (!twin) return next;
    spare.delete(twin);
    morph(twin, next);
    return twin;
  });
  for (const node of spare) node.remove();
  for (const [place, node] of children.entries())
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
}

function extendLog(log, text) {
  if (text === '') return;
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  const lines = log.firstElementChild;
  lines.append(text);
  if (!following) return;
  while (lines.textContent.length > LOG_CHARACTERS) lines.firstChild.remove();
  showLogEnd();
}

function showLogEnd() {
  currentLog()?.scrollTo(0, currentLog().scrollHeight);
}

/** The Worker knows only UTC. */
function localize(root) {
  const style = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' };
  for (const time of root.querySelectorAll('time[data-local]'))
    time.textContent = new Date(time.dateTime).toLocaleString('en-US', style);
}

function touch() {
  const wasAway = Date.now() - touchedAt > ATTENTION_MS;
  touchedAt = Date.now();
  if (wasAway) void refresh();
}

for (const type of ['pointermove', 'pointerdown', 'keydown', 'wheel']) addEventListener(type, touch, { passive: true });
document.addEventListener('visibilitychange', () => {
  touchedAt = Date.now();
  void refresh();
});
toggle.addEventListener('click', () => {
  paused = !paused;
  void refresh();
});

toggle.hidden = false;
localize(document);
showLogEnd();
schedule();
