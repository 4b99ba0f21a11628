// The API server must work out the same name as the client, and CEL has no hash function. So the name ends in a
// weighted sum of the user name's hex digits, which tells apart names such as a.b and a-b that share a stem.
const MODULUS = 999_983
const STEM_LENGTH = 40
const HEX_DIGITS = 256

function weight(position: number): number {
  const square = ((position + 17) * (position + 17) * 7919 + 104_729) % MODULUS
  return (square * square) % MODULUS
}

/** The name of a person's own Tenant and of its first namespace: `dev@example.com` has `u-dev-example-com-<digits>`. */
export function personalTenantName(username: string): string {
  const words = (text: string) => text.match(/[A-Za-z0-9]+/g) ?? []
  const stem = words(words(username).join('-').slice(-STEM_LENGTH))
  const hex = [...new TextEncoder().encode(username)].flatMap((byte) => [byte >> 4, byte & 15]).slice(-HEX_DIGITS)
  const sum = hex.reduce((total, digit, position) => total + (digit + 1) * weight(position), 0)
  return ['u', ...stem, sum % MODULUS].join('-').toLowerCase()
}

const words = (text: string) => `${text}.findAll('[A-Za-z0-9]+')`
const last = (text: string, length: number) =>
  `${text}.substring(size(${text}) > ${length} ? size(${text}) - ${length} : 0)`
const SIXTEEN = `[${Array.from({ length: 16 }, (_, index) => index)}]`

/** Policy variables that end with `personalName`: the same function in CEL, applied to the requester. */
export const PERSONAL_NAME_VARIABLES = {
  joined: `${words('request.userInfo.username')}.join('-')`,
  allHex: "'%x'.format([request.userInfo.username])",
  hex: last('variables.allHex', HEX_DIGITS),
  sum: `${SIXTEEN}.map(row, ${SIXTEEN}.map(column, row * 16 + column).filter(p, p < size(variables.hex)).map(p, [((p + 17) * (p + 17) * 7919 + 104729) % ${MODULUS}].map(s, ('0123456789abcdef'.indexOf(variables.hex.charAt(p)) + 1) * (s * s % ${MODULUS}))[0]).sum()).sum()`,
  personalName: `(['u'] + ${words(last('variables.joined', STEM_LENGTH))} + [string(variables.sum % ${MODULUS})]).join('-').lowerAscii()`,
}
