/** Undefined if it throws. For looking at files and processes that may be gone by now. */
export function attempt<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
