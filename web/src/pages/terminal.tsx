import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { within, type Cluster } from "../api";
import { byName } from "../format";
import { takesLogins, type Live, type Node } from "../live";
import { Empty, Notice } from "../parts";
import { go } from "../route";
import type { Terminal } from "../xterm";

/** What a phone's keyboard lacks. An arrow is its last letter. */
const keys = { Esc: "\x1b", Tab: "\t", "←": "D", "↓": "B", "↑": "A", "→": "C", "|": "|", "/": "/", "-": "-" };

async function loadXterm(): Promise<typeof import("../xterm")> {
  if (!document.querySelector("link[href='/xterm.css']")) {
    const link = document.head.appendChild(
      Object.assign(document.createElement("link"), { rel: "stylesheet", href: "/xterm.css" }),
    );
    await new Promise((resolve) => (link.onload = link.onerror = resolve));
  }
  return import("../xterm.js");
}

function Screen({ cluster, node, leave }: { cluster: Cluster; node: string; leave: () => void }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const terminal = useRef<Terminal>(undefined);
  const held = useRef(false);
  const [control, setControl] = useState(false);
  const [attempt, setAttempt] = useState(0);
  const [closed, setClosed] = useState<string>();
  const hold = (down: boolean): void => setControl((held.current = down));

  useEffect(() => {
    const stop = new AbortController();
    setClosed(undefined);
    const open = ({ Terminal, FitAddon }: typeof import("../xterm")): void => {
      if (stop.signal.aborted || !box.current) return;
      const style = getComputedStyle(box.current);
      const screen = (terminal.current = new Terminal({
        cursorBlink: true,
        scrollback: 5000,
        fontFamily: style.fontFamily,
        fontSize: parseInt(style.fontSize),
        theme: { background: style.backgroundColor },
      }));
      const fit = new FitAddon();
      screen.loadAddon(fit);
      screen.open(box.current);
      fit.fit();
      const socket = new WebSocket(
        location.origin.replace("http", "ws") +
          within(cluster, ["nodes", node, "terminal"], { columns: screen.cols, rows: screen.rows }),
      );
      const send = (message: string | BufferSource): void =>
        void (socket.readyState === WebSocket.OPEN && socket.send(message));
      let opened = false;
      socket.binaryType = "arraybuffer";
      socket.onopen = () => ((opened = true), send(`${screen.cols} ${screen.rows}`), screen.focus());
      socket.onmessage = (event: MessageEvent<ArrayBuffer>) => screen.write(new Uint8Array(event.data));
      socket.onclose = () =>
        stop.signal.aborted || setClosed(opened ? "The session has ended" : `No terminal could be opened on ${node}`);
      screen.onData((typed) => {
        const bytes = new TextEncoder().encode(
          held.current && typed.length === 1 ? String.fromCharCode(typed.charCodeAt(0) & 0x1f) : typed,
        );
        for (let at = 0; at < bytes.length; at += 65536) send(bytes.slice(at, at + 65536));
        hold(false);
      });
      screen.onResize(({ cols, rows }) => send(`${cols} ${rows}`));
      // Tab belongs to the shell, so the keyboard needs another way out.
      screen.attachCustomKeyEventHandler((event) => {
        if (event.key !== "Tab" || !event.shiftKey) return true;
        event.preventDefault();
        if (event.type === "keydown") leave();
        return false;
      });
      const observer = new ResizeObserver(([entry]) => entry?.contentRect.width && fit.fit());
      observer.observe(box.current);
      stop.signal.onabort = () => (observer.disconnect(), socket.close(), screen.dispose());
    };
    loadXterm().then(open, () => setClosed("The terminal could not be loaded"));
    return () => stop.abort();
  }, [attempt]);

  const press = (key: string): void => {
    const arrow = terminal.current?.modes.applicationCursorKeysMode ? "\x1bO" : "\x1b[";
    terminal.current?.input(/[A-D]/.test(key) ? arrow + key : key);
  };
  return (
    <>
      {closed && (
        <Notice tone="off" message={closed}>
          <button class="primary" onClick={() => setAttempt(attempt + 1)}>
            Connect again
          </button>
        </Notice>
      )}
      <div class="screen grow">
        <div ref={box} />
      </div>
      {/* Pressing these must not take the focus, or a phone would put its keyboard away. */}
      <div class="keys" role="group" aria-label="Keys" onMouseDown={(event) => event.preventDefault()}>
        <button aria-pressed={control} onClick={() => hold(!control)}>
          Ctrl
        </button>
        {Object.entries(keys).map(([label, key]) => (
          <button onClick={() => press(key)}>{label}</button>
        ))}
      </div>
    </>
  );
}

export function TerminalPage({
  cluster,
  live,
  node,
  hidden,
}: {
  cluster: Cluster;
  live: Live;
  node?: string;
  hidden: boolean;
}): JSX.Element | null {
  const chooser = useRef<HTMLSelectElement>(null);
  const rank = ({ role }: Node): number => ["login", "head", "compute"].indexOf(role);
  const names = [...live.nodes.values()]
    .filter((each) => takesLogins(cluster, each))
    .sort((a, b) => rank(a) - rank(b) || byName(a.name, b.name))
    .map(({ name }) => name);
  const usual = useRef<string | undefined>(undefined);
  const chosen = node ?? (usual.current ??= names[0]);
  if (!chosen && hidden) return null;
  if (!chosen)
    return (
      <Empty title="No node takes logins yet">
        <p>The terminal opens as soon as one does.</p>
      </Empty>
    );
  return (
    <div class="stack grow terminal" hidden={hidden}>
      <div class="row spread">
        <label class="row">
          Node
          <select
            ref={chooser}
            value={chosen}
            onChange={(event) => go("clusters", cluster.name, "terminal", event.currentTarget.value)}
          >
            {[...new Set([...names, chosen])].map((name) => (
              <option>{name}</option>
            ))}
          </select>
        </label>
        <small class="wide">Shift+Tab leaves the terminal.</small>
      </div>
      <Screen key={chosen} cluster={cluster} node={chosen} leave={() => chooser.current?.focus()} />
    </div>
  );
}
