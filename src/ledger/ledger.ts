import { type SQL, sql, type SQLWrapper } from 'drizzle-orm';
import { drizzle, type DrizzleD1Database } from 'drizzle-orm/d1';
import { SQLiteAsyncDialect } from 'drizzle-orm/sqlite-core';

const casing = 'snake_case';
const dialect = new SQLiteAsyncDialect({ casing });

/** Code outside ledger/ only passes these on, to be run together in one batch. */
export type Statement = SQLWrapper;
/** Must hold when a batch runs. */
export type Guard = SQL;

export class Ledger {
  readonly db: DrizzleD1Database;
  /** Round trips so far, which Cloudflare limits per invocation. */
  queries = 0;
  readonly #d1: D1Database;

  constructor(d1: D1Database) {
    this.#d1 = d1;
    this.db = drizzle(d1, { casing, logger: { logQuery: () => (this.queries += 1) } });
  }

  /** Runs the statements as one transaction, and gives each one's rows. */
  async batch<Row = unknown>(statements: Statement[]): Promise<Row[][]> {
    if (statements.length === 0) return [];
    this.queries++;
    const queries = statements.map((statement) => dialect.sqlToQuery(statement.getSQL()));
    const results = await this.#d1.batch<Row>(
      queries.map((query) => this.#d1.prepare(query.sql).bind(...query.params)),
    );
    return results.map((result) => result.results);
  }
}

/** A list as one bound value, for `IN`. D1 allows only 100 values in a statement. */
export const each = (values: readonly unknown[]): SQL => sql`(SELECT value FROM json_each(${JSON.stringify(values)}))`;

/** A column that holds JSON. */
export const fromJson = <Value>(query: SQL): SQL<Value> => query.mapWith((text: string) => JSON.parse(text) as Value);

export const dayOf = (at: number): string => new Date(at).toISOString().slice(0, 10);
