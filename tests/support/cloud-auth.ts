// Stand-ins for how AWS and Google authenticate a request, written from their documentation.
import { createHash, createHmac, generateKeyPairSync, verify } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

const sha256 = (data: string) => createHash("sha256").update(data).digest("hex");

/** The scope of a request's Signature Version 4, such as `AKID/20260101/eu-west-1/bedrock/aws4_request`, if it is valid. */
export function awsScope({ url = "", headers }: IncomingMessage, body: string, secret: string) {
  const [, credential = "", names = "", signature] =
    /^AWS4-HMAC-SHA256 Credential=(\S+), SignedHeaders=(\S+), Signature=(\w+)$/.exec(headers.authorization ?? "") ?? [];
  const [, ...scope] = credential.split("/");
  // Every service but S3 encodes the path a second time.
  const path = url.split("/").map(encodeURIComponent).join("/");
  const signed = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = ["POST", path, "", signed.join(""), names, sha256(body)].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope.join("/"), sha256(canonical)].join("\n");
  const mac = [...scope, toSign].reduce(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`AWS4${secret}`),
  );
  return mac.toString("hex") === signature && names.includes("host") ? credential : undefined;
}

/** A token service with one service account. It gives `token` for an assertion that the account has signed. */
export async function startTokenService(token: string) {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const state = { issued: 0, expiresIn: 3599 };
  const server = createServer(async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const [header, payload = "", signature = ""] = (form.get("assertion") ?? "").split(".");
    const { iss, aud, scope, iat, exp } = JSON.parse(Buffer.from(payload, "base64url").toString());
    const valid =
      form.get("grant_type") === "urn:ietf:params:oauth:grant-type:jwt-bearer" &&
      verify("sha256", Buffer.from(`${header}.${payload}`), publicKey, Buffer.from(signature, "base64url")) &&
      iss === account.client_email &&
      aud === account.token_uri &&
      scope === "https://www.googleapis.com/auth/cloud-platform" &&
      exp - iat <= 3600;
    state.issued += Number(valid);
    const granted = { access_token: token, token_type: "Bearer", expires_in: state.expiresIn };
    response.writeHead(valid ? 200 : 400, { "content-type": "application/json" });
    response.end(
      JSON.stringify(valid ? granted : { error: "invalid_grant", error_description: "Invalid JWT Signature." }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const account = {
    type: "service_account",
    project_id: "shop",
    client_email: "bench@shop.iam.example",
    private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
    token_uri: `http://127.0.0.1:${(server.address() as AddressInfo).port}/token`,
  };
  return { account, state, close: () => server.close().closeAllConnections() };
}
