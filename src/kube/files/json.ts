import { messageOf } from '../../api/errors.js';
import { type DocumentSink, decodeText, errorAt, MAX_DEPTH } from './document.js';
import { MAX_OBJECT_BYTES, OBJECT_TOO_LARGE } from './memory.js';

const NEWLINE = 0x0a;
const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

const BEFORE_ITEMS = /(^|[{,]\s*"items"\s*:\s*)\[$/;

/**
 * Reads concatenated JSON documents from chunks of bytes, with one list item in memory at a time. It only splits a
 * document into pieces: the items, and the envelope around them. Every byte still goes through `JSON.parse`.
 */
export class JsonReader {
  /** The line that reading has reached. */
  line = 1;
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** The depth of the commas between items, while inside that array; else 0. */
  #itemDepth = 0;
  #itemCount = 0;
  /** The bytes of the unfinished piece, from earlier chunks. */
  #buffered: Buffer[] = [];
  #bufferedBytes = 0;
  #pieceLine = 1;
  /** The document so far, without its items. */
  #envelope = '';
  #documentLine = 1;

  constructor(
    private readonly file: string,
    private readonly sink: DocumentSink,
  ) {}

  /** Returns the rest of the chunk once something other than JSON follows a document. */
  push(chunk: Buffer): Buffer | undefined {
    let start = 0;
    for (let at = 0; ; at++) {
      if (this.#depth === 0) {
        at = start = this.#skipSpace(chunk, at);
        if (at === chunk.length) return undefined;
        if (chunk[at] !== OPEN_OBJECT && chunk[at] !== OPEN_ARRAY) return chunk.subarray(at);
        this.#documentLine = this.#pieceLine = this.line;
      }
      at = this.#nextDelimiter(chunk, at);
      if (at === chunk.length) break;
      start = this.#passDelimiter(chunk, start, at);
    }
    this.#buffer(chunk.subarray(start));
    return undefined;
  }

  end(): void {
    if (this.#depth === 0) return;
    const text = this.#take(Buffer.alloc(0));
    // A stray quote or bracket also leaves the document open, and the parser can say where.
    if (this.#itemDepth === 0 && this.#itemCount === 0) this.#parse(this.#envelope + text, this.#documentLine);
    throw errorAt(this.file, this.line, 'the JSON ends in mid-document. The file was cut short: save it again.');
  }

  #skipSpace(chunk: Buffer, from: number): number {
    let at = from;
    for (; at < chunk.length && (chunk[at] as number) <= SPACE; at++) if (chunk[at] === NEWLINE) this.line++;
    return at;
  }

  /**
   * Finds the next byte that may end a piece: a bracket of the document or of an array directly in it, or a comma
   * between items. Every byte of a dump passes through this loop, so its state is kept in local variables.
   */
  #nextDelimiter(chunk: Buffer, from: number): number {
    const { length } = chunk;
    const itemDepth = this.#itemDepth;
    let depth = this.#depth;
    let line = this.line;
    let inString = this.#inString;
    let at = this.#escaped ? from + 1 : from;
    for (; at < length; at++) {
      if (inString) {
        for (; at < length && chunk[at] !== QUOTE; at++) if (chunk[at] === BACKSLASH) at++;
        if (at >= length) break;
        inString = false;
        continue;
      }
      const byte = chunk[at];
      if (byte === SPACE) continue;
      if (byte === QUOTE) inString = true;
      else if (byte === NEWLINE) line++;
      else if (byte === COMMA) {
        if (depth === itemDepth) break;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (++depth > MAX_DEPTH) throw errorAt(this.file, line, `the JSON nests deeper than ${MAX_DEPTH} levels.`);
        if (depth <= 2 && itemDepth === 0 && byte === OPEN_ARRAY) break;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (--depth < itemDepth || depth === 0) break;
      }
    }
    this.#depth = depth;
    this.line = line;
    this.#inString = inString;
    this.#escaped = at > length;
    return Math.min(at, length);
  }

  /** Returns where the next piece starts. */
  #passDelimiter(chunk: Buffer, start: number, at: number): number {
    if (this.#itemDepth === 0) this.#extendEnvelope(this.#take(chunk.subarray(start, at + 1)));
    else this.#endItem(this.#take(chunk.subarray(start, at)), chunk[at] as number);
    this.#pieceLine = this.line;
    if (this.#depth === 0) this.#endDocument();
    return at + 1;
  }

  #extendEnvelope(text: string): void {
    const opensItems = BEFORE_ITEMS.test(text) && (text !== '[' || this.#envelope === '');
    if (opensItems) this.#itemDepth = this.#depth;
    this.#envelope += text;
    this.#checkSize(this.#envelope.length);
  }

  #endItem(text: string, terminator: number): void {
    const isEmptyArray = terminator !== COMMA && this.#itemCount === 0 && text.trim() === '';
    if (!isEmptyArray) {
      this.#itemCount++;
      this.sink.item(this.#parse(text, this.#pieceLine), lineAt(text, text.search(/\S/), this.#pieceLine));
    }
    if (terminator === COMMA) return;
    this.#itemDepth = 0;
    this.#envelope += String.fromCharCode(terminator);
  }

  #endDocument(): void {
    this.sink.document(this.#parse(this.#envelope, this.#documentLine), this.#documentLine);
    this.#envelope = '';
    this.#itemCount = 0;
  }

  #buffer(bytes: Buffer): void {
    this.#buffered.push(bytes);
    this.#bufferedBytes += bytes.length;
    this.#checkSize(this.#bufferedBytes);
  }

  #take(last: Buffer): string {
    if (this.#buffered.length === 0) return decodeText(this.file, last);
    const bytes = Buffer.concat([...this.#buffered, last]);
    this.#buffered = [];
    this.#bufferedBytes = 0;
    return decodeText(this.file, bytes);
  }

  #checkSize(bytes: number): void {
    if (bytes <= MAX_OBJECT_BYTES) return;
    throw errorAt(this.file, this.#pieceLine, OBJECT_TOO_LARGE);
  }

  #parse(text: string, firstLine: number): unknown {
    try {
      return JSON.parse(text);
    } catch (error) {
      const message = messageOf(error);
      const position = /at position (\d+)/.exec(message)?.[1];
      const line = lineAt(text, position ? Number(position) : text.search(/\S/), firstLine);
      // The rest of the parser's message is a position relative to the piece, or a quotation that may hold a secret.
      const reason = message.replace(/( in JSON)? at position .*|, (\.\.\.)?".*/s, '');
      throw errorAt(this.file, line, `not valid JSON: ${reason}${position ? '' : ', in the value that starts here'}.`);
    }
  }
}

function lineAt(text: string, offset: number, firstLine: number): number {
  let line = firstLine;
  for (let at = 0; at < offset; at++) if (text.charCodeAt(at) === NEWLINE) line++;
  return line;
}
