import type { JSX } from "preact";

interface Props {
  /** Each one's name and tone, from the bottom up. */
  series: [string, string][];
  bars: { label: string; values: number[] }[];
  format: (value: number) => string;
  /** The lowest that the top of the scale may be. */
  least: number;
  nothing: string;
}

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

/** Stacked bars, at any width. */
export function Bars({ series, bars, format, least, nothing }: Props): JSX.Element {
  const most = Math.max(0, ...bars.map((bar) => sum(bar.values)));
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(most, least)));
  const top = magnitude * ([2, 4, 6, 8].find((step) => step * magnitude >= Math.max(most, least)) ?? 10);
  const gap = bars.length > 60 ? 0 : 0.12;
  return (
    <figure class="chart">
      <div class="scale" aria-hidden>
        {[top, top / 2, 0].map((value) => (
          <span>{format(value)}</span>
        ))}
      </div>
      <div class="plot">
        <svg
          viewBox={`0 0 ${bars.length} 100`}
          preserveAspectRatio="none"
          role="img"
          aria-label={most > 0 ? `A chart whose highest value is ${format(most)}` : nothing}
        >
          {bars.map(({ label, values }, at) => (
            <g>
              <title>{`${label}: ${series.map(([name], index) => `${name} ${format(values[index] ?? 0)}`).join(", ")}`}</title>
              {values.map(
                (value, index) =>
                  value > 0 && (
                    <rect
                      class={series[index]?.[1]}
                      x={at + gap}
                      width={1 - 2 * gap}
                      y={100 - (100 * sum(values.slice(0, index + 1))) / top}
                      height={(100 * value) / top}
                    />
                  ),
              )}
            </g>
          ))}
        </svg>
        {most === 0 && (
          <p class="muted" aria-hidden>
            {nothing}
          </p>
        )}
      </div>
      <div class="ticks" aria-hidden>
        {[0, bars.length >> 1, -1].map((at) => (
          <span>{bars.at(at)?.label}</span>
        ))}
      </div>
      <figcaption class="row">
        {series.map(([name, tone]) => (
          <span class={`key ${tone}`}>{name}</span>
        ))}
      </figcaption>
    </figure>
  );
}
