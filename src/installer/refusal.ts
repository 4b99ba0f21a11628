/** Why a task cannot be done, in words for the add-on's status. */
export class Refusal extends Error {
  readonly reason: string
  /** Trying the same again would only repeat the harm. */
  readonly final: boolean

  constructor(reason: string, message: string, { final = false } = {}) {
    super(message)
    this.reason = reason
    this.final = final
  }
}

/** What the task was made for has changed since. The hook makes a new one. */
export const superseded = (what: string) => new Refusal('Superseded', `${what}, so it is planned again`)
