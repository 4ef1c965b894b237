import cliTruncate from 'cli-truncate';
import stringWidth from 'string-width';
import type { IssueState } from '../../../src/protocol/vocabulary.ts';
import type { Screen, Style } from './output.ts';
import { printableLine } from './text.ts';

const GAP = '  ';
const NARROWEST = 8;

export const STATE_STYLE: Record<IssueState, Style> = {
  queued: 'blue',
  dispatched: 'cyan',
  waiting: 'dim',
  done: 'green',
  blocked: 'yellow',
  failed: 'red',
  quarantined: 'red',
  surfaced: 'magenta',
  skipped: 'dim',
};

export interface Column<Row> {
  title?: string;
  cell: (row: Row) => string | number | null;
  /** Prose, which is cut when the table is too wide. */
  shrinks?: boolean;
  style?: (row: Row) => Style;
}

/** Aligned lines of printable text that fit the screen. Columns with nothing in them are left out. */
export function table<Row>(rows: Row[], columns: Column<Row>[], screen: Screen, indent = ''): string[] {
  const filled = columns
    .map((column) => ({ ...column, cells: rows.map((row) => printableLine(String(column.cell(row) ?? ''))) }))
    .filter(({ cells }) => cells.some(Boolean))
    .map((column) => ({
      ...column,
      width: column.cells.reduce((most, cell) => Math.max(most, stringWidth(cell)), column.title?.length ?? 0),
    }));

  const needed = filled.reduce((sum, { width }) => sum + width + GAP.length, indent.length - GAP.length);
  for (let excess = needed - screen.width; excess > 0; excess--) {
    const [widest] = filled.filter((c) => c.shrinks && c.width > NARROWEST).sort((a, b) => b.width - a.width);
    if (!widest) break;
    widest.width--;
  }

  const line = (cellOf: (column: (typeof filled)[number]) => [string, Style | undefined]): string => {
    const cells = filled.map((column) => {
      const [whole, style] = cellOf(column);
      const text = fit(whole, column.width);
      return (style && text ? screen.paint(style, text) : text) + ' '.repeat(column.width - stringWidth(text));
    });
    return fit(indent + cells.join(GAP).trimEnd(), screen.width);
  };
  const heading = filled.some(({ title }) => title) ? [line(({ title = '' }) => [title, 'bold'])] : [];
  return [...heading, ...rows.map((row, at) => line(({ cells, style }) => [cells[at] ?? '', style?.(row)]))];
}

export const fit = (text: string, width: number): string =>
  stringWidth(text) <= width ? text : cliTruncate(text, width);

/** Blocks of lines with a blank line between them. Empty blocks are left out. */
export const paragraphs = (...blocks: string[][]): string[] =>
  blocks.filter((block) => block.length > 0).flatMap((block, at) => (at === 0 ? block : ['', ...block]));
