// kubectl reads YAML with go-yaml, whose rules are those of YAML 1.1 without dates and base-60 numbers.
// A file must mean here what it would mean to `kubectl apply`.

const NULL = /^(?:|~|null|Null|NULL)$/
const TRUE = /^(?:[yY]|yes|Yes|YES|true|True|TRUE|on|On|ON)$/
const FALSE = /^(?:[nN]|no|No|NO|false|False|FALSE|off|Off|OFF)$/
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/
const PREFIXED = /^0(?:x[0-9a-f]+|o?[0-7]+|b[01]+)$/i
const DECIMAL = /^(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i

function asNumber(text: string): number | undefined {
  if (!/^[-+.\d]/.test(text)) return undefined
  const digits = text.replaceAll('_', '').replace(/^[-+]/, '')
  const sign = text.startsWith('-') ? -1 : 1
  if (PREFIXED.test(digits)) return sign * Number(digits.replace(/^0(?=\d)/, '0o'))
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? sign * Number(digits) : undefined
}

/** What an unquoted scalar means. Infinities give NaN too: JSON can hold neither. */
export function plainValue(text: string): string | number | boolean | null {
  if (NULL.test(text)) return null
  if (TRUE.test(text)) return true
  if (FALSE.test(text)) return false
  if (NOT_FINITE.test(text)) return Number.NaN
  return asNumber(text) ?? text
}
