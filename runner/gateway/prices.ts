// What a call costs: by the user's `[prices]`, else by the price library, else at a high rate.
import { calcPrice, type PriceOptions, type Usage } from '@pydantic/genai-prices';
import type { Price, Prices } from '../../src/protocol/prices.ts';
import type { Use } from './call.ts';
import type { Counts } from './formats/format.ts';

/** Above the makers' usual models, so that a budget binds too early and not too late. */
export const UNKNOWN_PRICE: Price = { input: 15, output: 75, cache_read: 1.5, cache_write: 30 };
const SEARCH_USD = 0.01;
/** The most that Anthropic has charged for its fast mode, which the library does not price. */
const FAST_MULTIPLE = 6;

/** Claude Code's default models are newer than the library. It prices them as these, which a test checks. */
const PRICED_AS = [
  [/(claude-sonnet)-5[-.]6/, '$1-5-5'],
  [/(claude-opus)-5[-.]6/, '$1-5-5'],
] as const;

export interface Cost {
  usd: number;
  /** Input and output, without what was read from the cache. */
  tokens: number;
  /** Models that were charged `UNKNOWN_PRICE`. */
  unknown: string[];
}

export function costOf(use: Use, prices: Prices): Cost {
  const cost: Cost = { usd: 0, tokens: 0, unknown: [] };
  for (const counts of use.counts.map(consistent)) {
    const models = counts.model ? [counts.model] : [use.answered ?? use.requested, use.requested];
    // A user writes the name that they gave the harness, which the reply may spell with a date.
    const own = models.findLast((model) => Object.hasOwn(prices, model));
    const usd = own === undefined ? listPrice(models, counts, use) : atPrice(prices[own] as Price, counts);
    if (usd === undefined) cost.unknown.push(counts.model ?? use.requested);
    cost.usd += (usd ?? atPrice(UNKNOWN_PRICE, counts)) * (use.usage.speed === 'fast' ? FAST_MULTIPLE : 1);
    cost.tokens += counts.input - counts.cacheRead + counts.output;
  }
  return cost;
}

/** Some proxies leave cached tokens out of the input, and the library throws on parts that exceed their whole. */
const consistent = (counts: Counts): Counts => ({
  ...counts,
  input: Math.max(counts.input, counts.cacheRead + counts.cacheWrite),
  cacheWriteHour: Math.min(counts.cacheWriteHour ?? 0, counts.cacheWrite),
});

function atPrice(price: Price, { input, cacheRead, cacheWrite, output, searches = 0 }: Counts): number {
  const perMillion =
    (input - cacheRead - cacheWrite) * price.input +
    cacheRead * (price.cache_read ?? price.input) +
    cacheWrite * (price.cache_write ?? price.input) +
    output * price.output;
  return perMillion / 1e6 + searches * SEARCH_USD;
}

function listPrice(models: string[], counts: Counts, { provider, usage: { service_tier } }: Use): number | undefined {
  const usage: Usage = {
    input_tokens: counts.input,
    cache_read_tokens: counts.cacheRead,
    cache_write_tokens: counts.cacheWrite,
    cache_write_1h_tokens: counts.cacheWriteHour,
    output_tokens: counts.output,
    web_searches: counts.searches,
  };
  const priceContext: PriceOptions['priceContext'] = typeof service_tier === 'string' ? { service_tier } : {};
  for (const given of models) {
    const model = PRICED_AS.reduce((text, [newer, older]) => text.replace(newer, older), given);
    // Behind a proxy that the library does not know, a model costs what its maker asks: `us.anthropic.claude-…` too.
    const found =
      calcPrice(usage, model, { providerApiUrl: provider, priceContext }) ??
      calcPrice(usage, model.replace(/^.*(\/|anthropic\.)/, ''), { priceContext });
    if (found) return found.total_price;
  }
  return undefined;
}
