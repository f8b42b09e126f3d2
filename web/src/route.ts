import { useEffect, useState } from "preact/hooks";

/** The address of a page. It is after the #, so that an invitation's secret is in no request line. */
export const href = (...parts: string[]): string => "#/" + parts.map(encodeURIComponent).join("/");

export const go = (...parts: string[]): void => location.assign(href(...parts));

function current(): string[] {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

export function useRoute(): string[] {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = (): void => setRoute(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
