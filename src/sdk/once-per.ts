/**
 * Remembers a pure function's result for each frozen object. The server hands every call the same frozen related objects
 * for as long as they do not change, so what is worked out from a class need be worked out only once.
 */
export function oncePer<Input extends object, Output>(compute: (input: Input) => Output): (input: Input) => Output {
  const known = new WeakMap<Input, Output>()
  return (input) => {
    if (known.has(input)) return known.get(input) as Output
    const output = compute(input)
    if (Object.isFrozen(input)) known.set(input, output)
    return output
  }
}
