// What a user says that a model costs, in `[prices."MODEL"]`. It overrides the gateway's built-in table.
import * as z from 'zod';

const Rate = z.number().nonnegative();

export const Price = z.strictObject({
  input: Rate.describe('Dollars for a million input tokens'),
  output: Rate.describe('Dollars for a million output tokens'),
  cache_read: Rate.optional().describe('Dollars for a million tokens read from the cache; by default as input'),
  cache_write: Rate.optional().describe('Dollars for a million tokens written to the cache; by default as input'),
});
export type Price = z.infer<typeof Price>;

export const Prices = z.record(z.string().trim().min(1).max(200), Price);
export type Prices = z.infer<typeof Prices>;
