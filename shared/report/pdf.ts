import pdfmake from 'pdfmake';
import type { Content, TDocumentDefinitions } from 'pdfmake/interfaces';
import { COLOURS } from '../documents/blocks.ts';
import { draw, MARGIN } from '../documents/pdf/draw.ts';
import { openFonts, type Typeset } from '../documents/pdf/fonts.ts';
import type { Report } from '../records/report.ts';
import { reportBody } from './sections/outline.ts';
import { describeSpan, pageOne, reportTitle } from './sections/summary.ts';

function documentDefinition(report: Report, typeset: Typeset): TDocumentDefinitions {
  const title = reportTitle(report);
  const { seq, hash } = report.provenance.head;
  const content: Content[] = [
    { text: 'Kubernetes access', color: COLOURS.muted, fontSize: 10 },
    { text: title, fontSize: 20, bold: true, outline: true, outlineText: 'Summary' },
    { text: typeset(describeSpan(report)), color: COLOURS.muted, fontSize: 10 },
    ...draw(pageOne(report), typeset),
    { text: 'Contents', fontSize: 14, bold: true, pageBreak: 'before', margin: [0, 0, 0, 4] },
    { toc: {}, fontSize: 9.5 },
    ...draw(reportBody(report), typeset),
  ];
  return {
    // The clock is left out, so that the same report is the same bytes.
    info: { title, creator: 'rbac-ledger', producer: 'rbac-ledger', creationDate: new Date(report.asOf) },
    language: 'en',
    displayTitle: true,
    pageSize: 'A4',
    pageMargins: [MARGIN, 34, MARGIN, 42],
    defaultStyle: { font: 'Roboto', fontSize: 9, lineHeight: 1.1, color: COLOURS.ink },
    content,
    footer: (page, pages) => ({
      columns: [
        { text: `${title}. Ledger entry ${seq}, ${hash.slice(0, 16)}` },
        { text: `Page ${page} of ${pages}`, alignment: 'right', width: 80 },
      ],
      color: COLOURS.muted,
      margin: [MARGIN, 14, MARGIN, 0],
    }),
  };
}

export function reportPdf(report: Report): Promise<Uint8Array> {
  const fonts = openFonts();
  const definition = documentDefinition(report, fonts.typeset);
  pdfmake.setFonts(fonts.files);
  pdfmake.setUrlAccessPolicy(() => false);
  pdfmake.setLocalAccessPolicy(() => false);
  return pdfmake.createPdf(definition).getBuffer();
}
