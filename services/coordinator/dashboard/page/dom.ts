/** Builds elements from values. A string only ever becomes a text node or an attribute's value, never markup. */
import { printable } from "../../../../shared/model/printable.js";

export type Child = Element | string | false | undefined | Child[];
type Attributes = Record<string, string | number | false | undefined>;

function append(parent: Element, child: Child): void {
  if (Array.isArray(child)) for (const item of child) append(parent, item);
  else if (child) parent.append(typeof child === "string" ? printable(child) : child);
}

function filled(element: Element, attributes: Attributes, children: Child): Element {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  append(element, children);
  return element;
}

export const html = (tag: keyof HTMLElementTagNameMap, attributes: Attributes, ...children: Child[]): Element =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: Child[]): Element =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Makes `shown` look like `wanted`, keeping the nodes that it can, so that focus, selection and scrolling survive. */
export function patch(shown: Element, wanted: Element): void {
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of Array.from(wanted.attributes)) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const before = Array.from(shown.childNodes);
  const after = Array.from(wanted.childNodes);
  for (const [place, next] of after.entries()) {
    const old = before[place];
    if (!old) shown.append(next);
    else if (old.nodeName !== next.nodeName) old.replaceWith(next);
    else if (old instanceof Element) patch(old, next as Element);
    else if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
  }
  for (const old of before.slice(after.length)) old.remove();
}
