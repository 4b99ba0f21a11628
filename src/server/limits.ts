export const MIB = 2 ** 20

/** A sync carries every child whole, and a tenant's members are repeated in each of its namespaces. */
export const DEFAULT_BODY_MIB = 64

/** A parent and its classes. YAML is slow to read, and syncs wait meanwhile. */
export const RENDER_BODY_MIB = 1
export const MOST_RENDER_DOCUMENTS = 20

/** Three times what an API server stores, so that no object in a cluster can get its parent's calls refused. */
export const MOST_CALL_NESTING = 30_000

export const DEFAULT_DELAY_MS = 1000
/** Metacontroller gives up after ten. */
export const LARGE_CALL_SECONDS = 15
export const DRAIN_SECONDS = 10
