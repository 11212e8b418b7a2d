export interface Problem {
  file: string;
  /**
   * `unlisted`: an entry uses a file whose hash neither it nor an earlier one gives. `unproven`: a pack's derived file
   * that this version cannot make again. The last two kinds are what S3 keeps of a deletion and of an overwrite.
   */
  problem:
    | 'edited'
    | 'missing'
    | 'reordered'
    | 'unexpected'
    | 'unlisted'
    | 'unproven'
    | 'head-not-found'
    | 'unsigned'
    | 'bad-signature'
    | 'delete-marker'
    | 'second-version';
  message: string;
}

/** `predicate` continues a sentence that starts with the file's name. */
export function problemWith(file: string, problem: Problem['problem'], predicate: string): Problem {
  return { file, problem, message: `${file} ${predicate}.` };
}
