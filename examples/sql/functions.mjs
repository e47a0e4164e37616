export function page_id(url) {
  return URL.canParse(url) ? new URL(url).searchParams.get("id") : null;
}
