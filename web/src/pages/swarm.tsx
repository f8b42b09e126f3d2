import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { pixels } from "../format";
import type { Node } from "../live";
import { toneOf } from "../parts";

const numberOf = (node: Node): number => Number(node.name.slice(node.name.lastIndexOf("-") + 1));

/** Many nodes on one canvas, a square each. The darker part of a square is its CPU use. */
export function Swarm({
  group,
  nodes,
  choose,
}: {
  group: string;
  nodes: Node[];
  choose: (name: string) => void;
}): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [width, setWidth] = useState(0);
  const [pointed, setPointed] = useState<number>();
  // A node keeps its place as others come and go.
  const places: (Node | undefined)[] = [];
  for (const node of nodes) places[numberOf(node) - 1] = node;
  const side = places.length > 2000 ? 10 : places.length > 400 ? 16 : 26;
  const across = Math.max(Math.floor(width / side), 1);
  const height = Math.ceil(places.length / across) * side;
  const corner = (place: number): [number, number] => [(place % across) * side, Math.floor(place / across) * side];

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    if (canvas.current) observer.observe(canvas.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen || width === 0) return;
    Object.assign(pen.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(pen.canvas);
    const size = side - 2;
    for (const tone of new Set(nodes.map((node) => toneOf(node.state)))) {
      pen.fillStyle = style.getPropertyValue(`--${tone}`);
      places.forEach((node, place) => {
        if (!node || toneOf(node.state) !== tone) return;
        const [x, y] = corner(place);
        const used = Math.round((size * (node.cpu ?? 0)) / 100);
        pen.globalAlpha = 0.55;
        pen.fillRect(x, y, size, size - used);
        pen.globalAlpha = 1;
        pen.fillRect(x, y + size - used, size, used);
      });
    }
  }, [nodes, width]);

  const node = pointed === undefined ? undefined : places[pointed];
  const placeAt = ({ offsetX, offsetY }: MouseEvent): number =>
    Math.floor(offsetY / side) * across + Math.min(Math.floor(offsetX / side), across - 1);
  const pick = (place?: number): void => void (places[place ?? -1] && choose(`${group}-${(place ?? 0) + 1}`));
  const steer = (event: KeyboardEvent): void => {
    const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: across, ArrowUp: -across }[event.key];
    if (event.key === "Enter") pick(pointed);
    if (step) setPointed(Math.min(Math.max((pointed ?? 0) + step, 0), places.length - 1));
    if (step || event.key === "Enter") event.preventDefault();
  };
  const [left, top] = corner(pointed ?? 0);
  const percent = (value: number | null): string => (value === null ? "–" : `${value}%`);
  return (
    <div class="swarm">
      <canvas
        ref={canvas}
        style={{ height: pixels(width ? height : 0) }}
        tabIndex={0}
        role="application"
        aria-label={`The nodes of ${group}. Arrow keys move, and Enter opens one.`}
        onFocus={() => setPointed(pointed ?? 0)}
        onKeyDown={steer}
        onPointerMove={(event) => setPointed(placeAt(event))}
        onClick={(event) => pick(placeAt(event))}
      />
      {pointed !== undefined && pointed < places.length && (
        <span
          class="cursor"
          style={{ left: pixels(left), top: pixels(top), width: pixels(side - 2), height: pixels(side - 2) }}
        />
      )}
      <small role="status">
        {node
          ? `${node.name} is ${node.state}: CPU ${percent(node.cpu)}, memory ${percent(node.memory)}, disk ${percent(node.disk)}.`
          : "Each square is a node, filled as far as its CPUs are used. Pick one to see why it is up."}
      </small>
    </div>
  );
}
