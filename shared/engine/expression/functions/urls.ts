/** As in Hive, a URL is taken apart as written: nothing is decoded, normalised or fetched. */
import { quoted } from "../../../model/errors.js";
import type { Definitions } from "../definition.js";
import { BadArgument, optional, parsed, TEXT } from "../parameters.js";
import { scalar } from "../scalar.js";

const URL_PARTS = /^([a-z][a-z\d+.-]*):(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is;

type Match = [url: string, protocol: string, authority: string | undefined, path: string, query?: string, ref?: string];

const PARTS: Record<string, (match: Match) => string | undefined> = {
  PROTOCOL: ([, protocol]) => protocol.toLowerCase(),
  AUTHORITY: ([, , authority]) => authority,
  USERINFO: ([, , authority]) =>
    authority?.includes("@") ? authority.slice(0, authority.lastIndexOf("@")) : undefined,
  HOST: ([, , authority = ""]) => /^(\[[^\]]*\]|[^:]*)/.exec(authority.slice(authority.lastIndexOf("@") + 1))?.[1],
  PATH: (match) => match[3],
  QUERY: (match) => match[4],
  FILE: ([, , , path, query]) => (query === undefined ? path : `${path}?${query}`),
  REF: (match) => match[5],
};

const PART = parsed((name) => {
  if (Object.hasOwn(PARTS, name.toUpperCase())) return PARTS[name.toUpperCase()];
  throw new BadArgument("BAD_ARGUMENTS", `${quoted(name)} is not a part of a URL`, {
    hint: `Use ${Object.keys(PARTS).join(", ")}.`,
  });
});

export const URLS: Definitions = {
  parse_url: scalar([TEXT, PART, optional(TEXT)], "string", (url, partOf, key) => {
    const match = URL_PARTS.exec(url.trim()) as Match | null;
    const part = match && partOf(match);
    if (key === undefined) return part;
    const pair = partOf === PARTS.QUERY ? part?.split("&").find((entry) => entry.startsWith(`${key}=`)) : undefined;
    return pair?.slice(key.length + 1);
  }),
  url_encode: scalar([TEXT], "string", (text) => new URLSearchParams([["", text]]).toString().slice(1)),
  url_decode: scalar([TEXT], "string", (text) => new URLSearchParams(`=${text.replaceAll("&", "%26")}`).get("")),
};
