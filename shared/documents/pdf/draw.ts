import type { Content, ContentTable, CustomTableLayout, TableCell } from 'pdfmake/interfaces';
import {
  type Block,
  type Blocks,
  COLOURS,
  flatten,
  type RichCell,
  sum,
  type Table,
  type Tiles,
  type Tone,
} from '../blocks.ts';
import { clipped } from '../table.ts';
import { drawChart } from './chart.ts';
import type { Typeset } from './fonts.ts';

export const MARGIN = 40;
/** The width of an A4 page between its margins. */
const WIDTH = 595.28 - 2 * MARGIN;
const GAP = 3;

/** A row is never split, so it must stay shorter than a page. The CSV files have the whole of a longer text. */
const MAX_CELL_LENGTH = 400;

const HEADING = { fontSize: 10.5, bold: true };

/** Lines between rows, and a shaded row of column titles, which is the last header row. */
function ruledLayout(headerRows: number): CustomTableLayout {
  return {
    hLineWidth: (line) => (line < headerRows ? 0 : 0.5),
    vLineWidth: () => 0,
    hLineColor: () => COLOURS.rule,
    fillColor: (row) => (row === headerRows - 1 ? COLOURS.wash : null),
    paddingLeft: () => GAP,
    paddingRight: () => GAP,
    paddingTop: () => 2.5,
    paddingBottom: () => 2.5,
  };
}

function drawCell({ text, note, tone, bold }: RichCell, alignment: 'left' | 'right', typeset: Typeset): TableCell {
  const main = { text: typeset(text, MAX_CELL_LENGTH), color: COLOURS[tone ?? 'ink'], bold, alignment };
  return note ? { stack: [main, { text: typeset(note, MAX_CELL_LENGTH), color: COLOURS.muted, alignment }] } : main;
}

/**
 * Widths are fixed, since one long name would push a flexible column off the page. The heading is a header row, so
 * it stays with the first row however tall that is, and is repeated on each page.
 */
function drawTable({ columns, rows }: Table, typeset: Typeset, heading?: string): ContentTable {
  const unit = (WIDTH - 2 * GAP * columns.length) / sum(columns.map(({ share }) => share));
  const header = columns.map((column): RichCell => ({ text: clipped(column.heading, 80), bold: true }));
  const body = [header, ...rows].map((row) =>
    row.map((cell, at) => drawCell(cell, columns[at]?.numeric ? 'right' : 'left', typeset)),
  );
  const widths = columns.map(({ share }) => share * unit);
  const title: TableCell = { text: heading ?? '', ...HEADING, colSpan: columns.length, margin: [-GAP, 3.5, 0, 1] };
  if (heading) body.unshift(columns.map((_, at) => (at === 0 ? title : {})));
  const headerRows = heading ? 2 : 1;
  return {
    table: { headerRows, keepWithHeaderRows: 1, dontBreakRows: true, widths, body },
    layout: ruledLayout(headerRows),
    margin: [0, 2, 0, 6],
  };
}

function drawTiles({ tiles }: Tiles): Content {
  const cells = tiles.map(
    ({ label, value, note, tone }): TableCell => ({
      stack: [
        { text: [{ text: `${value} `, fontSize: 20 }, label], bold: true, color: COLOURS[tone], fontSize: 10 },
        { text: note, color: COLOURS.muted },
      ],
      fillColor: COLOURS.wash,
      margin: [6, 3, 0, 3],
    }),
  );
  const layout: CustomTableLayout = {
    hLineWidth: () => 0,
    vLineWidth: (line) => (line === 0 || line === tiles.length ? 0 : 6),
    vLineColor: () => '#ffffff',
  };
  return { table: { widths: tiles.map(() => '*'), body: [cells] }, layout, margin: [0, 2, 0, 4] };
}

function drawVerdict(text: string, tone: Tone, typeset: Typeset): Content {
  const cell: TableCell = { text: typeset(text), fontSize: 11.5, fillColor: COLOURS.wash, margin: [6, 5, 6, 5] };
  const layout: CustomTableLayout = {
    hLineWidth: () => 0,
    vLineWidth: (line) => (line === 0 ? 4 : 0),
    vLineColor: () => COLOURS[tone],
  };
  return { table: { widths: [WIDTH - 12], body: [[cell]] }, layout, margin: [0, 8, 0, 0] };
}

/**
 * An invisible spacer that breaks the page unless this much of it is left, so that no heading ends a page. pdfmake's
 * own `pageBreakBefore` lays the whole document out again for each break.
 */
function reserveSpace(height: number): Content {
  return {
    canvas: [{ type: 'line', x1: 0, y1: height, x2: 0, y2: height, lineWidth: 0.01, lineColor: '#ffffff' }],
    margin: [0, 0, 0, -height],
  };
}

function drawBlock(block: Block, typeset: Typeset): Content {
  switch (block.kind) {
    case 'section':
      return [
        reserveSpace(200),
        { text: block.text, fontSize: 14, bold: true, margin: [0, 18, 0, 4], tocItem: true, outline: true },
      ];
    case 'heading':
      return [reserveSpace(120), { text: block.text, ...HEADING, margin: [0, 8, 0, 2] }];
    case 'text':
      return {
        text: typeset(block.text),
        color: COLOURS[block.tone ?? 'ink'],
        fontSize: block.tone ? 9 : 9.5,
        margin: [0, 0, 0, 4],
      };
    case 'code':
      return { text: typeset(block.text), bold: true, margin: [0, 0, 0, 4] };
    case 'list':
      return { ul: block.items.map((item) => ({ text: typeset(item), margin: [0, 0, 0, 2] })), fontSize: 9.5 };
    case 'verdict':
      return drawVerdict(block.text, block.tone ?? 'muted', typeset);
    case 'table':
      return drawTable(block, typeset);
    case 'tiles':
      return drawTiles(block);
    case 'chart':
      return drawChart(block, WIDTH);
  }
}

export function draw(content: Blocks, typeset: Typeset): Content[] {
  const blocks = flatten(content);
  return blocks.flatMap((block, at) => {
    const before = blocks[at - 1];
    if (block.kind === 'table' && before?.kind === 'heading') return drawTable(block, typeset, before.text);
    return block.kind === 'heading' && blocks[at + 1]?.kind === 'table' ? [] : [drawBlock(block, typeset)];
  });
}
