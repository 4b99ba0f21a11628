// What the two promises of revocation are made of. A lost right counts within STALE_VERDICT_MS + SWEEP_MS, which is
// under a minute. A group lost at the provider counts within STALE_TOKENS_MS more, which is under five.

/** After this, a visitor's right to a workspace is asked for again. */
export const RECHECK_MS = 30_000
/** With no new answer by then, their connections are closed. */
export const STALE_VERDICT_MS = 52_000
/** How often open connections are looked over. */
export const SWEEP_MS = 2000

/** After this, the provider is asked for new tokens. */
export const REFRESH_MS = 180_000
/** With none by then, the session admits nobody until the provider answers. */
export const STALE_TOKENS_MS = 240_000
