/** Kubernetes' grammar, less negative amounts, and with few enough digits that arithmetic stays cheap. */
export const QUANTITY_PATTERN =
  '^\\+?([0-9]{1,24}(\\.[0-9]{0,24})?|\\.[0-9]{1,24})([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$'

const QUANTITY = new RegExp(QUANTITY_PATTERN)
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei']
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E']
const MILLI_SUFFIXES = DECIMAL_SUFFIXES.slice(2)
// The API server caps binary amounts here, so larger ones would not be stored as we sent them.
const LARGEST = (2n ** 63n - 1n) * 1000n

export type QuantityInput = string | number

export interface Amount {
  /** Thousandths of a unit, rounded up as the API server rounds resource lists. */
  readonly milli: bigint
  /** Written in powers of 1024. */
  readonly binary: boolean
}

function parse(text: string): Amount {
  const match = QUANTITY.exec(text)
  if (!match) throw new RangeError(`"${text}" is not a quantity, such as 2, 500m or 4Gi`)
  const [, digits = '', , suffix = ''] = match
  const [whole = '', fraction = ''] = digits.split('.')
  const binaryPower = Math.max(0, BINARY_SUFFIXES.indexOf(suffix))
  const decimalIndex = DECIMAL_SUFFIXES.indexOf(binaryPower > 0 ? '' : suffix)
  const exponent = (decimalIndex >= 0 ? 3 * (decimalIndex - 3) : Number(suffix.slice(1))) + 3 - fraction.length
  const scaled = BigInt(whole + fraction) << BigInt(10 * binaryPower)
  const scale = 10n ** BigInt(Math.abs(exponent))
  const milli = exponent >= 0 ? scaled * scale : (scaled + scale - 1n) / scale
  return { milli: milli < LARGEST ? milli : LARGEST, binary: binaryPower > 0 }
}

/** Clusters repeat a few dozen quantities in every request. */
function remembering<T>(compute: (text: string) => T): (input: QuantityInput) => T {
  const known = new Map<QuantityInput, T>()
  return (input) => {
    let result = known.get(input)
    if (result === undefined) {
      result = compute(String(input))
      if (known.size >= 4096) known.clear()
      known.set(input, result)
    }
    return result
  }
}

/** Throws a RangeError when the input is not a quantity. */
export const parseQuantity = remembering(parse)

export function isQuantity(input: QuantityInput): boolean {
  return QUANTITY.test(String(input))
}

function withLargestSuffix(value: bigint, step: bigint, suffixes: string[]): string {
  let index = 0
  let rest = value
  for (; rest % step === 0n && index < suffixes.length - 1; index++) rest /= step
  return `${rest}${suffixes[index]}`
}

/** Writes an amount in a form that the API server stores unchanged. */
export function formatQuantity({ milli, binary }: Amount): string {
  if (milli === 0n) return '0'
  return binary && milli % 1_024_000n === 0n
    ? withLargestSuffix(milli / 1000n, 1024n, BINARY_SUFFIXES)
    : withLargestSuffix(milli, 1000n, MILLI_SUFFIXES)
}

/** `1000m` becomes `1` and `1.5Gi` becomes `1536Mi`. Any other form would be rewritten on every sync. */
export const canonicalQuantity = remembering((text) => formatQuantity(parse(text)))

export function canonicalQuantities(quantities: Readonly<Record<string, QuantityInput>>): Record<string, string> {
  const canonical: Record<string, string> = {}
  for (const name in quantities) canonical[name] = canonicalQuantity(quantities[name] as QuantityInput)
  return canonical
}

/** Negative, zero or positive, as `a` is less than, equal to or more than `b`. */
export function compareQuantities(a: QuantityInput, b: QuantityInput): number {
  return Math.sign(Number(parseQuantity(a).milli - parseQuantity(b).milli))
}

export function sumQuantities(quantities: readonly QuantityInput[]): string {
  const amounts = quantities.map(parseQuantity)
  return formatQuantity({
    milli: amounts.reduce((sum, amount) => sum + amount.milli, 0n),
    binary: amounts.some((amount) => amount.binary),
  })
}
