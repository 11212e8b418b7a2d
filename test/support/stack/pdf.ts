import { extractText } from 'unpdf';

export async function pdfText(bytes) {
  return (await extractText(new Uint8Array(bytes), { mergePages: true })).text;
}
