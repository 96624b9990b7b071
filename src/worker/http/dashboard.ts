const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src 'self' data:",
  "font-src data:",
  "media-src 'self' blob:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
];

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": POLICY.join("; "),
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-cache",
};

function opensView({ method, url, headers }: Request): boolean {
  const { pathname } = new URL(url);
  if ((method !== "GET" && method !== "HEAD") || pathname.startsWith("/v1/")) return false;
  return pathname === "/" || (headers.get("accept") ?? "").includes("text/html");
}

/**
 * Returns the API's response or, for a browser at a path that the API lacks, the dashboard's page. So the page never
 * hides a new route, and a program with a wrong path still gets a problem document.
 */
export async function orDashboard(answer: Response, request: Request, assets: Fetcher): Promise<Response> {
  if (answer.status !== 404 || !opensView(request)) return answer;
  const page = await assets.fetch(new URL("/index.html", request.url));
  return new Response(page.body, { status: page.status, headers: HEADERS });
}
