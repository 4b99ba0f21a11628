export interface Finding {
  /** `fault`: something does not work, or is not guarded. `warning`: it will not for long, or could not be checked. */
  level: 'ok' | 'warning' | 'fault'
  message: string
  fix?: string
}

export const ok = (message: string): Finding => ({ level: 'ok', message })
export const warning = (message: string, fix: string): Finding => ({ level: 'warning', message, fix })
export const fault = (message: string, fix: string): Finding => ({ level: 'fault', message, fix })

export function orOk(findings: Finding[], message: string): Finding[] {
  return findings.length > 0 ? findings : [ok(message)]
}

export const REAPPLY = 'apply the install again, from the same version as this command (kubectl apply -k)'
