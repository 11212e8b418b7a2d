import type { ComponentChild } from 'preact';
import { render } from 'preact-render-to-string';
import { printable } from '../input/printable.ts';
import { figure } from '../rbac/describe.ts';
import { type Block, type Blocks, type Chart, COLOURS, FILLS, flatten, sum, type Table, type Tiles } from './blocks.ts';
import { clipped } from './table.ts';

/** The same words as HTML and as plain text. */
export interface EmailContent {
  subject: string;
  text: string;
  html: string;
}

// Mail clients drop style sheets and scripts, so the layout is tables with inline styles.
const WRAP = 'overflow-wrap:anywhere;word-break:break-word';
const GRID = 'width:100%;border-collapse:collapse;table-layout:fixed;margin:4px 0';
const SMALL = `font-size:12px;color:${COLOURS.muted}`;
const BODY = `margin:0 auto;padding:12px;max-width:680px;background:#fff;color:${COLOURS.ink};font:14px/1.3 system-ui,Segoe UI,Helvetica,Arial,sans-serif;${WRAP}`;

/** The column headings are left out, to save room on a phone. The plain text has them. */
function tableHtml({ columns, rows }: Table): ComponentChild {
  const whole = sum(columns.map(({ share }) => share));
  const box = (at: number): string =>
    `padding:2px 6px 2px 0;vertical-align:top;border-top:1px solid ${COLOURS.rule};width:${Math.round((100 * (columns[at]?.share ?? 0)) / whole)}%`;
  return (
    <table style={`${GRID};font-size:13px`}>
      {rows.map((row) => (
        <tr>
          {row.map(({ text, note, tone, bold }, at) => (
            <td style={`${box(at)};${WRAP}`}>
              <div style={{ color: tone && COLOURS[tone], fontWeight: bold ? 600 : undefined }}>{printable(text)}</div>
              {note && <div style={SMALL}>{printable(note)}</div>}
            </td>
          ))}
        </tr>
      ))}
    </table>
  );
}

function tilesHtml({ tiles }: Tiles): ComponentChild {
  return (
    <table role="presentation" style={GRID}>
      <tr>
        {tiles.map(({ label, value, note, tone }) => (
          <td style={`padding:4px;text-align:center;background:${COLOURS.wash};border:2px solid #fff`}>
            <div style={`color:${COLOURS[tone]};font-weight:600`}>
              <span style="font-size:20px">{value}</span>
              <div style="font-size:12px">{label}</div>
            </div>
            <div style={SMALL}>{note}</div>
          </td>
        ))}
      </tr>
    </table>
  );
}

function chartHtml({ series, bars }: Chart): ComponentChild {
  const scale = 32 / Math.max(1, ...bars.map(({ values }) => sum(values)));
  return (
    <table role="presentation" style={GRID}>
      <tr>
        {bars.map(({ label, values }) => (
          <td style={`padding:0 3px;vertical-align:bottom;text-align:center;${SMALL}`}>
            {figure(sum(values))}
            {series
              .map(({ tone }, at) => (
                <div style={`height:${Math.ceil((values[at] ?? 0) * scale)}px;background:${FILLS[tone]}`} />
              ))
              .reverse()}
            {label}
          </td>
        ))}
      </tr>
    </table>
  );
}

function blockHtml(block: Block): ComponentChild {
  if (block.kind === 'table') return tableHtml(block);
  if (block.kind === 'tiles') return tilesHtml(block);
  if (block.kind === 'chart') return chartHtml(block);
  if (block.kind === 'list') {
    return (
      <ul style="margin:4px 0;padding-left:20px">
        {block.items.map((item) => (
          <li>{printable(item)}</li>
        ))}
      </ul>
    );
  }
  const text = printable(block.text);
  if (block.kind === 'code') return <p style="margin:4px 0;font:12px Menlo,Consolas,monospace">{text}</p>;
  if (block.kind !== 'text' && block.kind !== 'verdict')
    return <h2 style="margin:10px 0 2px;font-size:15px">{text}</h2>;
  const colour = COLOURS[block.tone ?? 'ink'];
  const verdict = `padding:6px 10px;background:${COLOURS.wash};border-left:4px solid ${colour}`;
  const plain = block.tone === 'muted' ? SMALL : `color:${colour}`;
  return <p style={`margin:6px 0;${block.kind === 'verdict' ? verdict : plain}`}>{text}</p>;
}

function blockLines(block: Block): string[] {
  switch (block.kind) {
    case 'table':
      return block.rows.flatMap((row) =>
        row.flatMap(({ text, note }, at) => {
          const cell = note ? `${text} (${note})` : text;
          return at === 0 ? `- ${cell}` : cell ? `  ${block.columns[at]?.heading}: ${cell}` : [];
        }),
      );
    case 'tiles':
      return block.tiles.map(({ label, value, note }) => `${label}: ${value}${note && ` (${note})`}`);
    case 'chart':
      return [block.bars.map(({ label, values }) => `${label}: ${sum(values)}`).join(', ')];
    case 'list':
      return block.items.map((item) => `- ${item}`);
    case 'section':
    case 'heading':
      return [block.text.toUpperCase()];
    default:
      return [block.text];
  }
}

/** Draws blocks as a mail that reads well on a phone. Keep tables to two columns. */
export function renderEmail(subject: string, title: string, content: Blocks): EmailContent {
  const blocks = flatten(content);
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width,initial-scale=1" />
        <title>{printable(title)}</title>
      </head>
      <body style={BODY}>
        <h1 style="margin:0 0 4px;font-size:18px">{printable(title)}</h1>
        {blocks.map(blockHtml)}
      </body>
    </html>
  );
  const paragraphs = [[title], ...blocks.map(blockLines)].map((lines) => lines.map(printable).join('\n'));
  return {
    subject: clipped(printable(subject), 200),
    text: `${paragraphs.join('\n\n')}\n`,
    html: `<!doctype html>${render(page)}`,
  };
}
