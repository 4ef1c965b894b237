import backlog from './backlog.css';
import base from './base.css';
import live from './live.client.js';
import overview from './overview.css';
import pages from './pages.css';
import parts from './parts.css';

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">
  <rect width="24" height="24" rx="6" fill="#0b7285"/>
  <path d="M6 7.5h12M8.5 12h7M11 16.5h2" stroke="#fff" stroke-width="2.2" stroke-linecap="round"/>
</svg>`;

export const ASSETS = {
  '/assets/style.css': { type: 'text/css; charset=utf-8', text: [base, parts, overview, backlog, pages].join('') },
  '/assets/live.js': { type: 'text/javascript; charset=utf-8', text: live },
  '/assets/icon.svg': { type: 'image/svg+xml', text: ICON },
};
