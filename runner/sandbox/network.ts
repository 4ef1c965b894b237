// The only way out of a confining sandbox: connections tunnelled through its supervisor, checked against a list.
import type { RequestListener } from 'node:http';
import { connect, isIP, type LookupFunction, type Server } from 'node:net';
import { Duplex, PassThrough, pipeline } from 'node:stream';
import {
  matchesDomainPatternWithPort,
  splitDomainPatternPort,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js';
import { proxySettings } from '../system/proxy-variables.ts';
import { type Guard, isModuleRequest, serveModule } from './go-modules.ts';
import type { Link } from './link.ts';

const LOOPBACK = ['localhost', '127.0.0.1'];
const MAX_DENIALS = 20;

export interface Network {
  /** The machine's loopback ports that appear on the sandbox's own loopback. */
  forwarded: number[];
  denials: Set<string>;
  accept(link: Link, id: string, port: number): void;
}

/** `moreHosts` may be slow: it is asked only when a request is for none of `hosts`. `goProxy` is the machine's GOPROXY. */
export function openNetwork(hosts: string[], moreHosts: () => Promise<string[]>, goProxy: string): Network {
  const loopback = new Map<number, string>();
  for (const { hostPattern, port } of hosts.map(splitDomainPatternPort)) {
    if (port !== undefined && LOOPBACK.includes(hostPattern)) loopback.set(port, hostPattern);
  }
  const denials = new Set<string>();
  let more: Promise<string[]> | undefined;
  let proxy: Promise<Server> | undefined;

  function deny(target: string, reason: string): false {
    if (denials.size < MAX_DENIALS) denials.add(`The sandbox refused a connection to ${target}. ${reason}`);
    return false;
  }

  async function permits(host: string, port: number): Promise<boolean> {
    const matches = (pattern: string): boolean => matchesDomainPatternWithPort(host, port, pattern);
    if (hosts.some(matches) || (await (more ??= moreHosts())).some(matches)) return true;
    return deny(`${host}:${port}`, `Allow it with --allow-host ${port === 443 ? host : `${host}:${port}`}`);
  }

  return {
    forwarded: [...loopback.keys()],
    denials,
    accept(link, id, port) {
      const inside = tunnel(link, id);
      const host = loopback.get(port);
      if (host) pipeline(inside, connect({ host, port, allowHalfOpen: true, noDelay: true }), inside, () => {});
      else
        void (proxy ??= createProxy(hosts, goProxy, permits, deny)).then((server) => server.emit('connection', inside));
    },
  };
}

function tunnel(link: Link, id: string): Duplex {
  const readable = new PassThrough();
  const inside = Duplex.from({ readable, writable: link.input(id) });
  link.follow(id, (report) => {
    if (report.type === 'exit') inside.destroy();
    else if (report.type === 'end') readable.end();
    else if (report.type === 'output' && report.stream === 'stdout') readable.write(report.data, 'base64');
  });
  return inside.on('error', () => {}).on('close', () => link.send({ type: 'stop', id }));
}

/** It listens on no port, so nothing else on the machine can borrow this job's permissions. */
async function createProxy(
  hosts: string[],
  goProxy: string,
  permits: (host: string, port: number) => Promise<boolean>,
  deny: (target: string, reason: string) => void,
): Promise<Server> {
  const [
    { createHttpProxyServer },
    { canonicalizeHost, isValidHost, resolveParentProxy },
    addresses,
    { isLoopbackName },
  ] = await Promise.all([
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/address.js'),
  ]);
  // An allowed name must not lead to this machine itself or to a link-local address.
  const guard = addresses.createResolvedAddressGuard({ allowedDomains: hosts });
  const lookupFor =
    (port: number): LookupFunction =>
    (host, options, done) =>
      guard.lookupFor(port)(host, options, (error, address, family) => {
        if (addresses.isResolvedAddressDenied(error)) {
          deny(host, `It ${error.reason}. Allow that with --allow-host ${error.addresses[0]}:${port}`);
        }
        done(error, address, family);
      });
  const guardDownload: Guard = async (url) => {
    const host = canonicalizeHost(url.hostname) ?? url.hostname;
    const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
    // The lookup lets these through, on the understanding that the list has named them.
    if ((isIP(host) || isLoopbackName(host)) && !(await permits(host, port))) {
      throw new Error(`the sandbox may not reach ${url.host}`);
    }
    return lookupFor(port);
  };

  const server = createHttpProxyServer({
    filter: (port, host) => isValidHost(host) && permits(canonicalizeHost(host) ?? host, port),
    parentProxy: resolveParentProxy(proxySettings()),
    lookupFor,
  });
  // The runtime's proxy cannot be given a host to answer for, so its handler is put behind one that can.
  const [forward] = server.listeners('request') as [RequestListener];
  return server.off('request', forward).on('request', (request, response) => {
    if (isModuleRequest(request)) void serveModule(request, response, goProxy, guardDownload);
    else forward(request, response);
  });
}
