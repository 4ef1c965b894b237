import { type SQL, sql } from 'drizzle-orm';

const MERIT = sql`score DESC, unblocks DESC, created_at, number`;

interface Ranking {
  /** Which repositories: a condition on `repos` and `scopes`. */
  repos: SQL;
  /** Which of their open issues. To use an index it must fix `issues.lane` or `issues.state`. */
  issues: SQL;
  /** The most new issues that one repository may give. Work in progress is never held back. */
  room?: SQL;
  limit: number;
  /** How many of those to leave out at the front. */
  skip?: number;
}

/**
 * The ids of the first `limit` issues in rank order. It reads each repository's best issue, and then more only from
 * the `limit` repositories whose best is best, so its cost does not grow with the backlog.
 */
export function ranked({ repos, issues, room = sql`1e9`, limit, skip = 0 }: Ranking): SQL {
  const firstOf = (count: number): SQL => sql`
    SELECT issues.id FROM issues WHERE issues.repo_id = repos.id AND issues.open = 1 AND ${issues}
    ORDER BY urgency, ${MERIT} LIMIT ${count}`;
  return sql`
    WITH heads AS MATERIALIZED (
      SELECT repos.id AS repo_id, repos.served_at, (${firstOf(1)}) AS head
      FROM repos JOIN scopes ON scopes.name = repos.scope WHERE ${repos}
    ), in_order AS MATERIALIZED (
      SELECT heads.repo_id, heads.served_at, best.begun FROM heads CROSS JOIN issues best ON best.id = heads.head
      ORDER BY urgency, heads.served_at, ${MERIT} LIMIT -1
    ), leaders AS MATERIALIZED (
      SELECT in_order.repo_id, in_order.served_at, ${room} AS room
      FROM in_order CROSS JOIN repos ON repos.id = in_order.repo_id CROSS JOIN scopes ON scopes.name = repos.scope
      WHERE in_order.begun OR room > 0 LIMIT ${limit}
    ), runners_up AS (
      SELECT picked.id, picked.begun, urgency, score, unblocks, created_at, number, leaders.served_at, room,
        row_number() OVER (PARTITION BY leaders.repo_id, urgency ORDER BY ${MERIT}) AS turn,
        row_number() OVER (PARTITION BY leaders.repo_id, picked.begun ORDER BY urgency, ${MERIT}) AS place
      FROM leaders CROSS JOIN repos ON repos.id = leaders.repo_id CROSS JOIN scopes ON scopes.name = repos.scope
        CROSS JOIN issues picked ON picked.id IN (${firstOf(limit)})
    )
    SELECT id, urgency FROM runners_up WHERE begun OR place <= room
    ORDER BY urgency, turn, served_at, ${MERIT} LIMIT ${limit - skip} OFFSET ${skip}`;
}
