import type { Status } from 'kubernetes-types/meta/v1.js'

function explain(code: number, path: string, { message, details }: Status): string {
  if (code === 401) return 'the cluster does not accept your credentials: sign in again, or check --context'
  const group = /^\/apis\/([^/]+)\/[^/]+\/(?:namespaces\/[^/]+\/)?([^/?]+)/.exec(path)
  if (code === 404 && group && !details?.name) {
    return `this cluster does not serve ${group[2]}.${group[1]}: install it, or check --context`
  }
  // A policy's own message is the part that a person can act on.
  return message?.replace(/ValidatingAdmissionPolicy '[^']*' with binding '[^']*' denied request: /, '') ?? `${code}`
}

/** The API server's refusal of a request. */
export class ApiError extends Error {
  /** The HTTP status. */
  readonly code: number
  /** Kubernetes' own, such as `NotFound`, `AlreadyExists`, `Conflict`, `Forbidden` or `Invalid`. */
  readonly reason: string | undefined
  readonly details: Status['details']

  constructor(code: number, path: string, status: Status) {
    super(explain(code, path, status))
    this.code = code
    this.reason = status.reason
    this.details = status.details
  }

  /** A proxy in front of the API server answers in its own words, not with a Status. */
  static fromBody(code: number, path: string, body: string): ApiError {
    try {
      const status = JSON.parse(body)
      if (status.message) return new ApiError(code, path, status)
    } catch {
      // Not JSON: quoted below.
    }
    return new ApiError(code, path, { message: `the cluster answered ${code}: ${body.trim().slice(0, 200)}` })
  }
}

export function isApiError(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && (codes.length === 0 || codes.includes(error.code))
}

/** For `.catch`: turns these HTTP statuses into undefined, and throws anything else. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!isApiError(error, ...codes)) throw error
  }
}

/** No answer came: the network, the name or the certificate is at fault. */
export class UnreachableError extends Error {
  constructor(server: string, cause: NodeJS.ErrnoException) {
    const advice = /CERT|SIGNATURE/.test(cause.code ?? '')
      ? "check the kubeconfig's certificate-authority"
      : 'check your network and --context'
    super(`cannot reach the cluster at ${server} (${cause.message || cause.code}): ${advice}`, { cause })
  }
}
