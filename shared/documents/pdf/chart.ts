import type { CanvasElement, Content } from 'pdfmake/interfaces';
import { figure } from '../../rbac/describe.ts';
import { type Chart, COLOURS, FILLS, sum } from '../blocks.ts';

const HEIGHT = 54;
const LINE = 12;
const LEGEND = 76;
const LABEL = 48;
/** With more bars than this, only some are labelled. */
const MAX_LABELS = 8;

function label(text: string, x: number, y: number, alignment: 'left' | 'center'): Content {
  const cell = { text, width: alignment === 'left' ? LEGEND : LABEL, alignment };
  return { columns: [cell], relativePosition: { x, y }, color: COLOURS.muted };
}

/** Stacked bars, as vectors. Every bar starts at zero. */
export function drawChart({ series, bars }: Chart, width: number): Content {
  const plot = width - LEGEND;
  const step = plot / Math.max(bars.length, 7);
  const most = Math.max(1, ...bars.map(({ values }) => sum(values)));
  const floor = LINE + HEIGHT;
  const every = Math.ceil(bars.length / MAX_LABELS);
  const shapes: CanvasElement[] = [];
  const labels: Content[] = [];
  for (const [index, bar] of bars.entries()) {
    let top = floor;
    for (const [at, { tone }] of series.entries()) {
      const h = ((bar.values[at] ?? 0) / most) * HEIGHT;
      top -= h;
      if (h > 0) shapes.push({ type: 'rect', x: step * (index + 0.15), y: top, w: step * 0.7, h, color: FILLS[tone] });
    }
    if (index % every !== 0) continue;
    const left = step * (index + 0.5) - LABEL / 2;
    labels.push(label(bar.label, left, floor + 2, 'center'));
    labels.push(label(figure(sum(bar.values)), left, top - LINE, 'center'));
  }
  shapes.push({ type: 'line', x1: 0, y1: floor, x2: plot, y2: floor, lineWidth: 0.5, lineColor: COLOURS.muted });
  for (const [at, { label: name, tone }] of series.entries()) {
    const y = floor - LINE * (at + 1);
    shapes.push({ type: 'rect', x: plot + 12, y: y + 1.5, w: 8, h: 8, color: FILLS[tone] });
    labels.push(label(name, plot + 24, y, 'left'));
  }
  return { stack: [...labels, { canvas: shapes }], margin: [0, 2, 0, LINE + 6], unbreakable: true };
}
