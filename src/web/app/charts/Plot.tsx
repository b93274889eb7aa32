import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { useObservable } from "../observable";
import { useWidth } from "../parts/size";
import { theme, themeColour } from "../shell/theme";

const LEGEND_HEIGHT = 22;

export type PlotOptions = Omit<uPlot.Options, "width" | "height">;

interface Props {
  /** What the picture shows, for those who cannot see it. */
  label: string;
  height: number;
  data: uPlot.AlignedData;
  /** The plot is rebuilt when this function or the theme changes; new data only redraws it. */
  options: () => PlotOptions;
}

export function plotFont(scale = 1): string {
  return `${11 * scale}px ${getComputedStyle(document.body).fontFamily}`;
}

export function axis(extra: uPlot.Axis): uPlot.Axis {
  return {
    stroke: themeColour("muted"),
    font: plotFont(),
    grid: { stroke: themeColour("faint"), width: 1 },
    ticks: { show: false },
    gap: 6,
    size: 28,
    ...extra,
  };
}

function isZoomed(plot: uPlot): boolean {
  const [first = 0, last = 0] = plot.series[0]?.idxs ?? [];
  return first > 0 || last < plot.data[0].length - 1;
}

export function Plot({ label, height, data, options }: Props): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const hidden = useRef<boolean[]>([]);
  const width = useWidth(host);
  const colours = useObservable(theme);

  useEffect(() => {
    if (!host.current || width === 0) return;
    const empty = options().series.map(() => []) as unknown as uPlot.AlignedData;
    const made = new uPlot({ ...options(), width, height }, empty, host.current);
    // A line that the reader has hidden stays so.
    made.series.forEach(
      (_, index) => hidden.current[index] && made.setSeries(index, { show: false }),
    );
    plot.current = made;
    return () => {
      hidden.current = made.series.map(({ show }) => show === false);
      plot.current = undefined;
      made.destroy();
    };
  }, [options, colours, width, height]);

  useEffect(() => {
    if (!plot.current) return;
    // Live data must not undo a zoom.
    const zoomed = isZoomed(plot.current);
    plot.current.setData(data, !zoomed);
    if (zoomed) plot.current.redraw();
  }, [data, options, colours, width, height]);

  return (
    <div
      ref={host}
      class="plot"
      style={{ minHeight: height + LEGEND_HEIGHT }}
      role="img"
      aria-label={label}
    />
  );
}
