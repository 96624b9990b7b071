const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/**
 * Why a local service refuses a request, if it does. A browser names the page that sends a request in `Origin`, and a
 * page whose own name has been pointed at this machine gives itself away by its host.
 */
export function whyForeign(url: string, origin: string | undefined, isKeyless: boolean): string | undefined {
  const own = new URL(url);
  const isLoopback = LOOPBACK.test(own.hostname);
  if (origin !== undefined && (origin !== own.origin || !isLoopback))
    return "A local service takes no requests from the pages of another origin.";
  // A webhook or a published link may come through a tunnel, under the tunnel's name.
  if (!isLoopback && !isKeyless)
    return `A local service answers only at 127.0.0.1 or localhost, not at ${own.hostname}.`;
  return undefined;
}
